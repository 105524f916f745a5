#include "runtime/io/formats/parquet/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/delta.hpp"
#include "runtime/io/formats/parquet/hybrid.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io::parquet {
namespace {

using columns::Text;

const std::byte* as_bytes(const void* values) { return static_cast<const std::byte*>(values); }

/// For each size up to 12, the bits of a view's two words that hold text.
constexpr auto inline_masks = [] {
  std::array<std::array<std::uint64_t, 2>, Text::inline_limit + 2> masks{};
  for (std::size_t size = 0; size < masks.size(); ++size) {
    for (std::size_t byte = 4; byte < 4 + size && byte < 16; ++byte) masks[size][byte / 8] |= 0xffULL << byte % 8 * 8;
  }
  masks.back()[1] = 0;
  return masks;
}();

/// As `Text`'s constructor, without branches. It looks up to 12 bytes past the start.
void put_view(Text* to, const char* start, std::uint32_t size) {
  const bool is_long = size > Text::inline_limit;
  const auto& masks = inline_masks[is_long ? Text::inline_limit + 1 : size];
  const std::uint64_t head = size | (std::uint64_t{load<std::uint32_t>(start)} << 32 & masks[0]);
  const std::uint64_t tail = (load<std::uint64_t>(start + 4) & masks[1]) |
                             (reinterpret_cast<std::uintptr_t>(start) & -static_cast<std::uint64_t>(is_long));
  std::memcpy(reinterpret_cast<char*>(to), &head, 8);
  std::memcpy(reinterpret_cast<char*>(to) + 8, &tail, 8);
}

/// Makes views of texts that lie end to end, and says whether each is UTF-8.
bool put_views(Text* to, std::string_view all, const std::vector<std::uint32_t>& sizes) {
  const char* next = all.data();
  bool cuts_character = false;
  for (const std::uint32_t size : sizes) {
    cuts_character |= size != 0 && (*next & 0xc0) == 0x80;
    put_view(to++, next, size);
    next += size;
  }
  return !cuts_character && is_utf8(all);
}

std::string_view take_bytes(std::string_view& bytes, std::uint64_t size) {
  if (size > bytes.size()) fail_short_page();
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

class PlainFixed final : public ValueDecoder {
 public:
  PlainFixed(std::string_view bytes, std::size_t width, Allowance& allowance)
      : ValueDecoder(width, allowance), bytes_(bytes) {}

  Decoded read(std::size_t count, std::byte* /*room*/) override {
    return {as_bytes(take_bytes(bytes_, count * width_).data())};
  }
  [[nodiscard]] const std::byte* in_page() const override { return as_bytes(bytes_.data()); }

 private:
  std::string_view bytes_;
};

class PlainBools final : public ValueDecoder {
 public:
  PlainBools(std::string_view bytes, std::size_t width, Allowance& allowance)
      : ValueDecoder(width, allowance), bytes_(bytes) {}

  Decoded read(std::size_t count, std::byte* room) override {
    if (place_ + count > bytes_.size() * 8) fail_short_page();
    auto* const to = room_for<std::uint8_t>(count, room);
    unpack(bytes_.data(), 1, std::exchange(place_, place_ + count), count, to);
    return {as_bytes(to)};
  }

 private:
  std::string_view bytes_;
  std::size_t place_ = 0;
};

class RleBools final : public ValueDecoder {
 public:
  RleBools(std::string_view bytes, std::size_t width, Allowance& allowance) : ValueDecoder(width, allowance) {
    const std::uint32_t size = bytes.empty() ? 0 : load<std::uint32_t>(take_bytes(bytes, 4).data());
    runs_ = Hybrid(take_bytes(bytes, size), 1);
  }

  Decoded read(std::size_t count, std::byte* room) override {
    auto* const to = room_for<std::uint8_t>(count, room);
    runs_.read(to, count);
    return {as_bytes(to)};
  }

 private:
  Hybrid runs_;
};

/// Each text follows its size.
class PlainTexts final : public ValueDecoder {
 public:
  PlainTexts(std::string_view bytes, std::size_t width, Allowance& allowance)
      : ValueDecoder(width, allowance), bytes_(bytes) {}

  Decoded read(std::size_t count, std::byte* room) override {
    auto* const to = room_for<Text>(count, room);
    std::uint32_t all_sizes = 0;
    const std::string_view all = walk(count, [&](std::size_t index, const char* start, std::uint32_t size) {
      all_sizes |= size;
      put_view(to + index, start, size);
    });
    // Sizes that are ASCII keep the texts between them apart.
    return {as_bytes(to), (all_sizes & 0x80808080) == 0 && is_utf8(all)};
  }

  void skip(std::size_t count) override {
    walk(count, [](std::size_t, const char*, std::uint32_t) {});
  }

 private:
  std::string_view walk(std::size_t count, auto use) {
    const char* const start = bytes_.data();
    const std::size_t end = bytes_.size();
    std::size_t at = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const auto size = load<std::uint32_t>(start + at);
      const char* const text = start + at + 4;
      at += std::size_t{4} + size;
      if (at > end) fail_short_page();
      use(index, text, size);
    }
    return take_bytes(bytes_, at);
  }

  std::string_view bytes_;
};

class DeltaIntegers final : public ValueDecoder {
 public:
  DeltaIntegers(std::string_view bytes, std::size_t width, Allowance& allowance)
      : ValueDecoder(width, allowance), deltas_(bytes) {}

  Decoded read(std::size_t count, std::byte* room) override {
    auto* const to = room_for<std::byte>(count, room);
    if (width_ == 4) {
      deltas_.read(reinterpret_cast<std::uint32_t*>(to), count);
    } else {
      deltas_.read(reinterpret_cast<std::uint64_t*>(to), count);
    }
    return {to};
  }

 private:
  Deltas deltas_;
};

/// The sizes of all texts, and then the texts.
class SizedTexts {
 public:
  explicit SizedTexts(std::string_view bytes) : deltas_(bytes), bytes_(deltas_.rest()) {}

  /// The next texts, end to end.
  std::string_view take(std::size_t count) {
    sizes.resize(count);
    deltas_.read(sizes.data(), count);
    std::uint64_t total = 0;
    for (const std::uint32_t size : sizes) total += size;
    return take_bytes(bytes_, total);
  }

  std::vector<std::uint32_t> sizes;  ///< Of those.

 private:
  Deltas deltas_;
  std::string_view bytes_;
};

class DeltaLengthTexts final : public ValueDecoder {
 public:
  DeltaLengthTexts(std::string_view bytes, std::size_t width, Allowance& allowance)
      : ValueDecoder(width, allowance), texts_(bytes) {}

  Decoded read(std::size_t count, std::byte* room) override {
    auto* const to = room_for<Text>(count, room);
    const std::string_view all = texts_.take(count);
    return {as_bytes(to), put_views(to, all, texts_.sizes)};
  }

 private:
  SizedTexts texts_;
};

/// Each value is a prefix of the one before it, and a suffix.
class PrefixedTexts final : public ValueDecoder {
 public:
  PrefixedTexts(std::string_view bytes, const LeafType& type, Allowance& allowance)
      : ValueDecoder(type.width, allowance),
        is_fixed_(type.physical == Physical::FixedLenByteArray),
        prefixes_(bytes),
        suffixes_(prefixes_.rest()),
        whole_(allowance) {}

  Decoded read(std::size_t count, std::byte* room) override {
    const char* suffix = suffixes_.take(count).data();
    sizes_.resize(count);
    prefixes_.read(sizes_.data(), count);
    std::uint64_t total = 0;
    for (std::size_t index = 0, before = last_.size(); index < count; ++index) {
      if (sizes_[index] > before) fail_damaged("a value shares more bytes with the one before it than that has");
      total += before = sizes_[index] += suffixes_.sizes[index];
      if (is_fixed_ && before != width_) fail_damaged("a value has another length than its column");
    }
    char* const start = whole_.make(total);
    char* next = start;
    std::string_view previous = last_;
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t added = suffixes_.sizes[index];
      std::copy_n(suffix, added, std::copy_n(previous.data(), sizes_[index] - added, next));
      previous = {next, sizes_[index]};
      suffix += added;
      next += sizes_[index];
    }
    last_ = std::string(previous);
    if (is_fixed_) return {as_bytes(start)};
    auto* const to = room_for<Text>(count, room);
    return {as_bytes(to), put_views(to, {start, total}, sizes_), whole_.owner()};
  }

 private:
  bool is_fixed_;
  Deltas prefixes_;
  SizedTexts suffixes_;
  std::vector<std::uint32_t> sizes_;
  std::string last_;
  PageBytes whole_;
};

/// The first bytes of all values, then their second bytes, and so on.
class SplitStreams final : public ValueDecoder {
 public:
  SplitStreams(std::string_view bytes, std::size_t width, Allowance& allowance)
      : ValueDecoder(width, allowance), start_(bytes.data()), count_(bytes.size() / width) {
    if (bytes.size() % width != 0) fail_damaged("the byte streams of a page differ in length");
  }

  Decoded read(std::size_t count, std::byte* room) override {
    const char* const from = start_ + place_;
    skip(count);
    auto* const to = room_for<char>(count, room);
    if (width_ == 4) {
      interleave(from, count_, count, to, std::integral_constant<std::size_t, 4>());
    } else if (width_ == 8) {
      interleave(from, count_, count, to, std::integral_constant<std::size_t, 8>());
    } else {
      interleave(from, count_, count, to, width_);
    }
    return {as_bytes(to)};
  }

  void skip(std::size_t count) override {
    if (count > count_ - place_) fail_short_page();
    place_ += count;
  }

 private:
  static void interleave(const char* __restrict from, std::size_t stride, std::size_t count, char* __restrict to,
                         auto width) {
    for (std::size_t index = 0; index < count; ++index) {
      for (std::size_t byte = 0; byte < width; ++byte) to[index * width + byte] = from[byte * stride + index];
    }
  }

  const char* start_;
  std::size_t count_;
  std::size_t place_ = 0;
};

}  // namespace

void ValueDecoder::skip(std::size_t count) {
  constexpr std::size_t step = 1024;
  for (; count > step; count -= step) read(step, nullptr);
  read(count, nullptr);
}

std::unique_ptr<ValueDecoder> make_value_decoder(const Page& page, const LeafType& type, Allowance& allowance) {
  const auto make = [&]<class Decoder>(std::type_identity<Decoder>) -> std::unique_ptr<ValueDecoder> {
    return std::make_unique<Decoder>(page.values, type.width, allowance);
  };
  const bool has_bools = type.physical == Physical::Boolean;
  const bool has_texts = type.physical == Physical::ByteArray;
  switch (page.encoding) {
    case Encoding::Plain:
      if (has_bools) return make(std::type_identity<PlainBools>());
      return has_texts ? make(std::type_identity<PlainTexts>()) : make(std::type_identity<PlainFixed>());
    case Encoding::Rle:
      if (!has_bools) break;
      return make(std::type_identity<RleBools>());
    case Encoding::DeltaBinaryPacked:
      if (type.physical != Physical::Int32 && type.physical != Physical::Int64) break;
      return make(std::type_identity<DeltaIntegers>());
    case Encoding::DeltaLengthByteArray:
      if (!has_texts) break;
      return make(std::type_identity<DeltaLengthTexts>());
    case Encoding::DeltaByteArray:
      if (!has_texts && type.physical != Physical::FixedLenByteArray) break;
      return std::make_unique<PrefixedTexts>(page.values, type, allowance);
    case Encoding::ByteStreamSplit:
      if (has_bools || has_texts) break;
      return make(std::type_identity<SplitStreams>());
    default: break;
  }
  throw Unreadable(
      fmt::format("a page has encoding {}, which Cleave does not know for {}; write the file with the "
                  "default encodings",
                  static_cast<int>(page.encoding), describe(type)));
}

}  // namespace cleave::io::parquet
