#include "runtime/operators/key_table.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <variant>

#include "planner/graph/error.hpp"
#include "runtime/operators/buffer.hpp"
#include "runtime/operators/encoding.hpp"

namespace cleave::operators {
namespace hashing {

using data::Batch;
using data::Column;
using data::Scalar;
using data::Text;
using data::Type;

std::uint64_t mix(std::uint64_t word) {
  const std::uint64_t product = word * 0x9E3779B97F4A7C15;
  return product ^ product >> 32;
}

/// A key as the table holds it.
template <std::size_t Words>
struct Entry {
  std::array<std::uint64_t, Words> words;
  std::uint32_t length;
  std::uint32_t number;  ///< The slot plus one: 0 is an empty entry, and its slot is `absent`.

  /// Only the high bits are used, so that a table is rebuilt in one sweep when it grows.
  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t state = length;
    for (const std::uint64_t word : words) state = mix(state ^ word);
    return state * 0xD6E8FEB86659FD93;
  }
  [[nodiscard]] bool same(const Entry& other) const {
    std::uint64_t difference = length ^ other.length;
    for (std::size_t word = 0; word < Words; ++word) difference |= words[word] ^ other.words[word];
    return difference == 0;
  }
};

/// Scalars of fixed width, side by side in a word or two; each optional one is followed by its null flag.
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
      with_number_type(types[index].scalar, [&]<class Cell>(Cell) {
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
  void keep(const Key& key) { *kept_.extend(1) = key; }

  [[nodiscard]] std::vector<Column> unpack(const std::vector<Type>& types, const auto& slots) const {
    const std::size_t count = slots.size();
    std::vector<Column> columns;
    const auto* in = reinterpret_cast<const std::byte*>(kept_.data());
    const auto collect = [&]<class Cell>(Cell* cells) {
      for (std::size_t row = 0; row < count; ++row) cells[row] = load<Cell>(in + slots[row] * sizeof(Key));
      if (count != 0) in += sizeof(Cell);
    };
    for (const Type& type : types) {
      const Column& column = columns.emplace_back(Column::make(type, count));
      with_number_type(type.scalar, [&]<class Cell>(Cell) { collect(column.as<Cell>()); });
      if (type.optional) collect(column.nulls());
    }
    return columns;
  }

 private:
  template <class Cell>
  static void scatter(const Cell* cells, std::size_t rows, std::byte* out) {
    for (std::size_t row = 0; row < rows; ++row) store(out + row * sizeof(Key), canonical(cells[row]));
  }

  std::vector<Key> packed_;
  Buffer<Key> kept_;
};

/// One text, or the encoding of any other key.
class TextKeys {
 public:
  using Key = Text;
  using Image = Entry<3>;

  const Text* pack(const std::vector<Type>& types, const Batch& batch) {
    if (!is_one_text(types)) return encode(types, batch);
    const Column& column = batch.columns[0];
    if (!types[0].optional || !column.null_flags) return column.as<const Text>();
    packed_.assign(column.as<const Text>(), column.as<const Text>() + batch.rows);
    // A null is the empty text with a mark in its padding.
    for (std::size_t row = 0; row < batch.rows; ++row) packed_[row].bytes[0] |= static_cast<char>(column.nulls()[row]);
    return packed_.data();
  }

  /// Three loads, which may overlap, cover either a short text's cell or a text of up to 24 bytes. Masks choose
  /// between the two, because a branch would be mispredicted on names of mixed lengths.
  static Image image(const Text& text) {
    const std::uint64_t is_long = std::uint64_t{0} - std::uint64_t{!text.is_inline()};
    const auto cell = std::bit_cast<std::uint64_t>(&text);
    const auto* start = std::bit_cast<const char*>(cell ^ ((cell ^ load<std::uint64_t>(text.bytes + 4)) & is_long));
    const std::size_t last = (sizeof(Text) ^ ((sizeof(Text) ^ text.size) & is_long)) - 8;
    const std::uint64_t middle =
        text.size <= covered ? load<std::uint64_t>(start + last / 2) : digest({start, text.size});
    return {{load<std::uint64_t>(start), middle, load<std::uint64_t>(start + last)}, text.size, 0};
  }
  /// Whether equal images prove equal keys.
  static bool is_whole(const Image& image) { return image.length <= covered; }
  [[nodiscard]] bool holds(std::uint32_t slot, const Text& key) const { return kept_[slot].view() == key.view(); }
  void keep(const Text& key) { *kept_.extend(1) = key.is_inline() ? key : arena_->copy(key.view()); }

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
    for (const Type& type : types) columns.push_back(decode(type, Collation::Key, cursors));
    return columns;
  }

 private:
  static constexpr std::size_t covered = 24;

  static bool is_one_text(const std::vector<Type>& types) {
    return types.size() == 1 && types[0].scalar == Scalar::Str;
  }
  [[gnu::noinline]] static std::uint64_t digest(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

  const Text* encode(const std::vector<Type>& types, const Batch& batch) {
    std::vector<Column> columns(types.size());
    std::vector<Collated> keys(types.size());
    for (std::size_t index = 0; index < types.size(); ++index) {
      columns[index] = data::widen(batch.columns[index], types[index], batch.rows);
      keys[index] = {&columns[index], Collation::Key};
    }
    encoded_ = EncodedRows(keys, batch.rows);
    packed_.resize(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) packed_[row] = Text(encoded_[row]);
    return packed_.data();
  }

  EncodedRows encoded_;
  std::vector<Text> packed_;
  Buffer<Text> kept_;
  std::shared_ptr<data::Arena> arena_ = std::make_shared<data::Arena>();
};

/// Linear probing. A stretch of rows is hashed and prefetched, then matched at its first entries without a branch;
/// only the rows that miss there are probed one by one.
template <class Keys>
class Table {
 public:
  Table() { entries_.grow_to(std::size_t{1} << (64 - shift_)); }

  void locate(const std::vector<Type>& types, const Batch& batch, bool inserts, std::uint32_t* slots) {
    const Key* const keys = keys_.pack(types, batch);
    for (std::size_t first = 0; first < batch.rows; first += stretch) {
      const std::size_t rows = std::min(stretch, batch.rows - first);
      while (inserts && is_crowded(size_ + rows)) grow();
      locate_stretch(keys + first, rows, inserts, slots + first);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Keys& keys() const { return keys_; }

 private:
  using Key = typename Keys::Key;
  using Image = typename Keys::Image;
  static constexpr std::size_t stretch = 256;

  /// A table that fits in cache is kept sparse, so that nearly every key is in its first entry.
  [[nodiscard]] bool is_crowded(std::size_t keys) const {
    constexpr std::size_t cached_entries = std::size_t{1} << 16;
    return keys * (entries_.size() < cached_entries ? 8 : 3) > entries_.size() * 2;
  }

  void locate_stretch(const Key* keys, std::size_t rows, bool inserts, std::uint32_t* slots) {
    std::array<Image, stretch> images;
    std::array<Image*, stretch> homes;
    std::array<std::uint32_t, stretch> missed;
    Image* const entries = entries_.data();
    const int shift = shift_;
    for (std::size_t row = 0; row < rows; ++row) {
      const Image image = Keys::image(keys[row]);
      homes[row] = entries + (image.hash() >> shift);
      if (row < prefetch_distance) __builtin_prefetch(homes[row], 0, 2);
      images[row].words = image.words;
      images[row].length = image.length;
    }
    std::size_t misses = 0;
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (row + prefetch_distance < rows) __builtin_prefetch(homes[row + prefetch_distance], 0, 2);
      const Image& home = *homes[row];
      const bool empty = home.number == 0;
      const bool hit = int{home.same(images[row])} & int{Keys::is_whole(home)} & int{!empty};
      slots[row] = home.number - 1;
      missed[misses] = row;
      misses += int{!hit} & (int{inserts} | int{!empty});
      __builtin_prefetch(&home + 2 * (int{!hit} & int{!empty}), 0, 2);
    }
    for (const std::uint32_t row : std::span(missed.data(), misses)) {
      slots[row] = probe(keys[row], images[row], homes[row] - entries, inserts);
    }
  }

  std::uint32_t probe(const Key& key, const Image& image, std::size_t place, bool inserts) {
    for (;; place = (place + 1) & (entries_.size() - 1)) {
      Image& entry = entries_[place];
      if (entry.number == 0) {
        if (!inserts) return KeyTable::absent;
        keys_.keep(key);
        entry = {image.words, image.length, static_cast<std::uint32_t>(++size_)};
        return entry.number - 1;
      }
      if (entry.same(image) && (Keys::is_whole(image) || keys_.holds(entry.number - 1, key))) return entry.number - 1;
    }
  }

  void grow() {
    if (shift_ == 32) throw RunError("error: one shard holds over 2.8 billion different keys; use more --shards");
    Buffer<Image> larger;
    larger.grow_to(entries_.size() * 2);
    --shift_;
    for (const Image& entry : std::span(entries_.data(), entries_.size())) {
      if (entry.number == 0) continue;
      std::size_t place = entry.hash() >> shift_;
      while (larger[place].number != 0) place = (place + 1) & (larger.size() - 1);
      larger[place] = entry;
    }
    entries_ = std::move(larger);
  }

  Keys keys_;
  Buffer<Image> entries_;
  std::size_t size_ = 0;
  int shift_ = 60;
};

/// Consecutive slots, read as a list of them is.
struct Run {
  std::size_t first;
  std::size_t count;
  [[nodiscard]] std::size_t size() const { return count; }
  std::size_t operator[](std::size_t place) const { return first + place; }
};

using AnyTable = std::variant<Table<PackedKeys<1>>, Table<PackedKeys<2>>, Table<TextKeys>>;

AnyTable table_for(const std::vector<Type>& types) {
  std::size_t bytes = 0;
  for (const Type& type : types) {
    if (type.is_array() || type.scalar == Scalar::Str) return Table<TextKeys>();
    bytes += type.bytes() + (type.optional ? 1 : 0);
  }
  if (bytes <= 8) return Table<PackedKeys<1>>();
  if (bytes <= 16) return Table<PackedKeys<2>>();
  return Table<TextKeys>();
}

}  // namespace hashing

using namespace hashing;

struct KeyTable::Index {
  std::vector<Type> types;
  AnyTable table;
  std::vector<std::uint32_t> slots{};

  data::Rows locate(const Batch& batch, bool inserts) {
    if (slots.size() < batch.rows) slots.resize(batch.rows);
    // Without columns, one row answers for all.
    const Batch one{1};
    const Batch& asked = types.empty() ? one : batch;
    if (batch.rows != 0) std::visit([&](auto& any) { any.locate(types, asked, inserts, slots.data()); }, table);
    if (types.empty() && batch.rows != 0) std::fill_n(slots.begin(), batch.rows, std::uint32_t{slots[0]});
    return {slots.data(), batch.rows};
  }

  [[nodiscard]] std::vector<Column> unpack(const auto& chosen) const {
    return std::visit([&](const auto& any) { return any.keys().unpack(types, chosen); }, table);
  }
};

KeyTable::KeyTable(const std::vector<Type>& types) : index_(new Index{types, table_for(types)}) {}
KeyTable::~KeyTable() = default;
KeyTable::KeyTable(KeyTable&&) noexcept = default;
KeyTable& KeyTable::operator=(KeyTable&&) noexcept = default;

data::Rows KeyTable::insert(const Batch& batch) { return index_->locate(batch, true); }
data::Rows KeyTable::find(const Batch& batch) { return index_->locate(batch, false); }

std::size_t KeyTable::size() const {
  return std::visit([](const auto& table) { return table.size(); }, index_->table);
}

std::vector<Column> KeyTable::keys(std::size_t first, std::size_t count) const {
  return index_->unpack(Run{first, count});
}

std::vector<Column> KeyTable::keys(data::Rows slots) const { return index_->unpack(slots); }

void route_hashes(std::span<const Column> keys, std::span<std::uint64_t> hashes) {
  std::ranges::fill(hashes, 0);
  for (const Column& column : keys) {
    const auto fold = [&](auto hash_of) {
      for (std::size_t row = 0; row < hashes.size(); ++row) {
        hashes[row] = mix(hashes[row]) ^ (column.is_null(row) ? 1 : hash_of(row));
      }
    };
    if (column.type.scalar == Scalar::Str) {
      fold([&](std::size_t row) {
        // A short text is hashed as its whole cell, so that its length costs no branch.
        const Text& text = column.as<const Text>()[row];
        return text.is_inline() ? XXH3_64bits(&text, sizeof text) : XXH3_64bits(text.view().data(), text.size);
      });
    }
    with_number_type(column.type.scalar, [&]<class Cell>(Cell) {
      const std::size_t count = column.type.elements();
      fold([&](std::size_t row) {
        std::uint64_t hash = 0;
        for (const Cell element : std::span(elements_of<Cell>(column, row), count)) {
          const std::uint64_t word = std::bit_cast<Bits<Cell>>(canonical(element));
          hash = mix(hash) ^ XXH3_64bits(&word, sizeof word);
        }
        return hash;
      });
    });
  }
}

}  // namespace cleave::operators
