#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/columns/buffer.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/columns/text_reach.hpp"
#include "runtime/state/key_lines.hpp"

// The forms in which a KeyTable holds keys by slot. A key's *image* is what stands for it in the hash table.
namespace cleave::state::hashing {

using columns::Batch;
using columns::Column;
using columns::Scalar;
using columns::Text;
using columns::Type;

/// Scalars of fixed width, side by side in a word or three; each optional one is followed by its null flag.
template <std::size_t Words>
class PackedKeys {
 public:
  using Key = std::array<std::uint64_t, Words>;
  using Image = Entry<Words>;

  const Key* pack(const std::vector<Type>& types, const Batch& batch) {
    if (Words == 1 && types.size() == 1 && byte_width(types[0].scalar) == 8 && !is_float(types[0].scalar)) {
      return batch.columns[0].as<const Key>();
    }
    packed_.assign(batch.rows, Key{});
    auto* out = reinterpret_cast<std::byte*>(packed_.data());
    for (std::size_t index = 0; index < types.size(); ++index) {
      const Column& column = batch.columns[index];
      columns::with_number_type(types[index].scalar, [&]<class Cell>(Cell) {
        scatter(column.as<const Cell>(), batch.rows, out);
        out += sizeof(Cell);
      });
      if (!types[index].optional) continue;
      if (column.null_flags) scatter(column.nulls(), batch.rows, out);
      ++out;
    }
    return packed_.data();
  }

  static Image image(const Key& key) { return {key, 0, 0}; }
  static bool is_whole(const Image& /*image*/) { return true; }
  [[nodiscard]] bool holds(std::uint32_t slot, const Key& key) const { return kept_[slot] == key; }
  void keep(std::uint32_t slot, const Key& key) {
    kept_.grow_to(std::size_t{slot} + 1);
    kept_[slot] = key;
  }
  /// The keys of so many slots, to be written in place.
  Key* room_for(std::size_t slots) {
    kept_.grow_to(slots);
    return kept_.data();
  }
  [[nodiscard]] const Key& kept(std::size_t slot) const { return kept_[slot]; }
  void release(columns::Rows /*slots*/) {}

  [[nodiscard]] std::vector<Column> unpack(const std::vector<Type>& types, const auto& slots) const {
    const std::size_t count = slots.size();
    std::vector<Column> columns;
    const auto* in = reinterpret_cast<const std::byte*>(kept_.data());
    const auto collect = [&]<class Cell>(Cell* cells) {
      for (std::size_t row = 0; row < count; ++row) cells[row] = columns::load<Cell>(in + slots[row] * sizeof(Key));
      if (count != 0) in += sizeof(Cell);
    };
    for (const Type& type : types) {
      const Column& column = columns.emplace_back(Column::make(type, count));
      columns::with_number_type(type.scalar, [&]<class Cell>(Cell) { collect(column.as<Cell>()); });
      if (type.optional) collect(column.nulls());
    }
    return columns;
  }

 private:
  template <class Cell>
  static void scatter(const Cell* cells, std::size_t rows, std::byte* out) {
    for (std::size_t row = 0; row < rows; ++row)
      columns::store(out + row * sizeof(Key), columns::canonical(cells[row]));
  }

  std::vector<Key> packed_;
  columns::Buffer<Key> kept_;
};

[[gnu::noinline]] inline std::uint64_t digest(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

/// One text, or the encoding of any other key.
class TextKeys {
 public:
  using Key = Text;

  const Text* pack(const std::vector<Type>& types, const Batch& batch) {
    if (!is_one_text(types)) return encode(types, batch);
    const Column& column = batch.columns[0];
    if (!types[0].optional || !column.null_flags) return column.as<const Text>();
    packed_.assign(column.as<const Text>(), column.as<const Text>() + batch.rows);
    // A null is the empty text with a mark in its padding.
    for (std::size_t row = 0; row < batch.rows; ++row) packed_[row].bytes[0] |= static_cast<char>(column.nulls()[row]);
    return packed_.data();
  }

  [[nodiscard]] bool holds(std::uint32_t slot, const Text& key) const { return kept_[slot].view() == key.view(); }
  void keep(std::uint32_t slot, const Text& key) {
    kept_.grow_to(std::size_t{slot} + 1);
    kept_[slot] = key.is_inline() ? key : copy(key);
  }
  [[nodiscard]] const Text& kept(std::size_t slot) const { return kept_[slot]; }

  /// Once the arena is mostly waste, the texts that are left move to a new one. Unpacked columns keep the old alive.
  void release(columns::Rows slots) {
    for (const std::uint32_t slot : slots) {
      const Text text = std::exchange(kept_[slot], {});
      released_bytes_ += text.is_inline() ? 0 : text.size;
    }
    if (2 * released_bytes_ <= copied_bytes_ + kept_.size() * sizeof(Text)) return;
    const columns::Owner old = std::exchange(arena_, std::make_shared<columns::Arena>());
    copied_bytes_ = released_bytes_ = 0;
    for (Text& text : std::span(kept_.data(), kept_.size())) {
      if (!text.is_inline()) text = copy(text);
    }
  }

  [[nodiscard]] std::vector<Column> unpack(const std::vector<Type>& types, const auto& slots) const {
    const std::size_t count = slots.size();
    if (is_one_text(types)) {
      Column column = Column::make(types[0], count);
      column.payload = arena_;
      Text* const cells = column.as<Text>();
      for (std::size_t row = 0; row < count; ++row) cells[row] = kept_[slots[row]];
      for (std::size_t row = 0; types[0].optional && row < count; ++row) {
        column.nulls()[row] = cells[row].size == 0 ? std::exchange(cells[row].bytes[0], 0) : 0;
      }
      return {column};
    }
    std::vector<const char*> cursors(count);
    for (std::size_t row = 0; row < count; ++row) cursors[row] = kept_[slots[row]].view().data();
    std::vector<Column> columns;
    columns.reserve(types.size());
    for (const Type& type : types) columns.push_back(columns::decode(type, columns::Collation::Key, cursors));
    return columns;
  }

 private:
  static bool is_one_text(const std::vector<Type>& types) {
    return types.size() == 1 && types[0].scalar == Scalar::Str;
  }

  Text copy(const Text& text) {
    copied_bytes_ += text.size;
    return arena_->copy(text.view());
  }

  const Text* encode(const std::vector<Type>& types, const Batch& batch) {
    std::vector<Column> columns(types.size());
    std::vector<columns::Collated> keys(types.size());
    for (std::size_t index = 0; index < types.size(); ++index) {
      columns[index] = columns::widen(batch.columns[index], types[index], batch.rows);
      keys[index] = {&columns[index], columns::Collation::Key};
    }
    encoded_ = columns::EncodedRows(keys, batch.rows);
    packed_.resize(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) packed_[row] = Text(encoded_[row]);
    return packed_.data();
  }

  columns::EncodedRows encoded_;
  std::vector<Text> packed_;
  columns::Buffer<Text> kept_;
  std::shared_ptr<columns::Arena> arena_ = std::make_shared<columns::Arena>();
  std::size_t copied_bytes_ = 0;  ///< Into the arena.
  std::size_t released_bytes_ = 0;
};

/// For keys that are nearly all short, such as words and codes: twice as many fit in a cache.
struct ShortTexts : TextKeys {
  using Image = Entry<1>;
  static constexpr std::uint32_t covered = 11;

  /// The length stands where a twelfth byte would.
  static Image image(const Text& text) {
    if (text.size > covered) [[unlikely]]
      return {{digest(text.view())}, (covered + 1) << 24, 0};
    return {
        {columns::load<std::uint64_t>(text.bytes)}, columns::load<std::uint32_t>(text.bytes + 8) | text.size << 24, 0};
  }
  static bool is_whole(const Image& image) { return image.rest >> 24 <= covered; }
};

struct LongTexts : TextKeys {
  using Image = Entry<3>;
  static constexpr std::uint32_t covered = 24;

  /// Three words, which may overlap, cover either a short text's cell or a text of up to 24 bytes.
  static Image image(const Text& text) {
    const columns::Reach reach(text);
    const std::size_t last = reach.size - 8;
    const std::uint64_t middle = text.size <= covered ? reach.word_at(last / 2) : digest({reach.start, text.size});
    return {{reach.word_at(0), middle, reach.word_at(last)}, text.size, 0};
  }
  /// Whether equal images prove equal keys.
  static bool is_whole(const Image& image) { return image.rest <= covered; }
};

}  // namespace cleave::state::hashing
