#include "runtime/io/formats/parquet/snappy.hpp"

#include <immintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/text/quick.hpp"

// Most files use this codec, and unpacking is most of the time that reading them takes. Debian's libsnappy takes about
// twice as long as this on the short elements that columns give.
namespace cleave::io::parquet {
namespace {

/// The low two bits of an element's tag.
enum SnappyElement : std::uint8_t { Literal, NearCopy, Copy, FarCopy };

/// A literal of more bytes has its length after the tag.
constexpr std::size_t longest_short_literal = 60;

struct SnappyTag {
  std::uint16_t length;
  std::uint16_t offset_mask;  ///< Of the two bytes after the tag.
  std::uint16_t offset_base;
  std::uint16_t least_offset;  ///< For one plain move to do. A literal's offset counts as 0.
};

/// The bytes of that move.
constexpr std::size_t move_bytes = 16;

constexpr auto snappy_tags = [] {
  std::array<SnappyTag, 256> tags{};
  for (unsigned tag = 0; tag < tags.size(); ++tag) {
    SnappyTag& entry = tags[tag];
    const unsigned kind = tag % 4;
    entry.length = kind == NearCopy ? (tag >> 2 & 7) + 4 : (tag >> 2) + 1;
    if (kind == NearCopy || kind == Copy) entry.offset_mask = kind == Copy ? 0xffff : 0xff;
    if (kind == NearCopy) entry.offset_base = tag >> 5 << 8;
    entry.least_offset = kind != Literal ? entry.length : entry.length > longest_short_literal ? 1 : 0;
  }
  return tags;
}();

struct SnappyCursor {
  const char* from;
  const char* from_end;
  char* start;
  char* to;
  char* to_end;
};

template <std::size_t size>
void move_block(char* to, const char* from) {
  const auto block = load<std::array<char, size>>(from);
  std::memcpy(to, &block, size);
}

/// So many packed bytes are surveyed at once.
constexpr std::size_t survey_bytes = 512;
/// No element that the quick loop takes is longer, packed or not.
constexpr std::size_t longest_element = 64;

/// For each byte, if it were a tag: how far off the next tag is, and the one after that. Going from tag to tag waits
/// for one load after another, and with these it waits once for two elements.
struct TagSteps {
  alignas(32) std::array<std::uint8_t, survey_bytes + 2 * longest_element> one;
  alignas(32) std::array<std::uint8_t, survey_bytes> two;
};

[[gnu::target("avx2")]] __m256i load_32_bytes(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

[[gnu::target("avx2")]] __m256i steps_at(const char* from) {
  const __m256i tags = load_32_bytes(from);
  const __m256i kinds = tags & _mm256_set1_epi8(3);
  const __m256i literal = _mm256_add_epi8(_mm256_srli_epi16(tags, 2) & _mm256_set1_epi8(63), _mm256_set1_epi8(1));
  const __m256i extra = kinds | (literal & _mm256_cmpeq_epi8(kinds, _mm256_setzero_si256()));
  return _mm256_add_epi8(extra, _mm256_set1_epi8(1));
}

[[gnu::target("avx2")]] void survey_tags(const char* from, TagSteps& steps) {
  for (std::size_t at = 0; at < steps.one.size(); at += 32)
    _mm256_store_si256(reinterpret_cast<__m256i*>(&steps.one[at]), steps_at(from + at));
  const __m256i places =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  for (std::size_t at = 0; at < survey_bytes; at += 32) {
    const __m256i first = load_32_bytes(&steps.one[at]);
    __m256i target = _mm256_add_epi8(first, places);
    __m256i second = _mm256_setzero_si256();
    // A shuffle looks within 16 bytes, and gives 0 for a place with its top bit set.
    for (std::size_t window = 0; window <= longest_element; window += 16) {
      second |=
          _mm256_shuffle_epi8(load_32_bytes(&steps.one[at + window]), _mm256_adds_epu8(target, _mm256_set1_epi8(0x70)));
      target = _mm256_sub_epi8(target, _mm256_set1_epi8(16));
    }
    _mm256_store_si256(reinterpret_cast<__m256i*>(&steps.two[at]), _mm256_add_epi8(first, second));
  }
}

/// A copy that reaches into its own bytes repeats them, so what can be moved at once doubles.
void repeat_bytes(char* to, std::size_t offset, std::size_t length) {
  std::size_t done = 0;
  for (std::size_t period = offset; period < 16 && done < length; done += period, period *= 2)
    move_block<16>(to + done, to - offset);
  for (const std::size_t back = done + offset; done < length; done += 16) move_block<16>(to + done, to + done - back);
}

/// False, with nothing done, for a rare or faulty element. Literals and copies take one path, since no processor can
/// foresee which comes next.
[[gnu::target("avx2"), gnu::always_inline]] inline bool move_element(const char* from, const char* start, char*& to) {
  const std::size_t tag = static_cast<std::uint8_t>(*from);
  const SnappyTag& entry = snappy_tags[tag];
  const std::size_t length = entry.length;
  const std::size_t offset =
      static_cast<std::uint16_t>((load<std::uint16_t>(from + 1) & entry.offset_mask) | entry.offset_base);
  if (offset > static_cast<std::size_t>(to - start)) [[unlikely]]
    return false;
  if (offset < entry.least_offset) [[unlikely]] {
    if (offset == 0) return false;
    repeat_bytes(to, offset, length);
  } else {
    const char* bytes = to - offset;
    asm("test $3, %b[tag]; cmovz %[literal], %[bytes]"
        : [bytes] "+r"(bytes)
        : [tag] "q"(tag), [literal] "r"(from + 1)
        : "cc");
    move_block<move_bytes>(to, bytes);
    if (length > move_bytes) [[unlikely]]
      move_block<longest_element - move_bytes>(to + move_bytes, bytes + move_bytes);
  }
  to += length;
  return true;
}

/// Takes any element, and looks at no byte outside it.
bool unpack_element(SnappyCursor& cursor) {
  const auto tag = static_cast<std::uint8_t>(*cursor.from++);
  const SnappyTag& entry = snappy_tags[tag];
  std::size_t length = entry.length;
  const std::size_t kind = tag % 4;
  std::size_t extra = kind == FarCopy ? 4 : kind;
  if (kind == Literal && length > longest_short_literal) extra = length - longest_short_literal;
  if (extra > static_cast<std::size_t>(cursor.from_end - cursor.from)) return false;
  std::size_t number = 0;
  for (std::size_t byte = 0; byte < extra; ++byte)
    number |= std::size_t{static_cast<std::uint8_t>(*cursor.from++)} << 8 * byte;
  if (kind == Literal && extra != 0) length = number + 1;
  if (length > static_cast<std::size_t>(cursor.to_end - cursor.to)) return false;
  if (kind == Literal) {
    if (length > static_cast<std::size_t>(cursor.from_end - cursor.from)) return false;
    std::memcpy(cursor.to, cursor.from, length);
    cursor.from += length;
  } else {
    const std::size_t offset = entry.offset_base + number;
    if (offset == 0 || offset > static_cast<std::size_t>(cursor.to - cursor.start)) return false;
    const char* const source = cursor.to - offset;
    for (std::size_t byte = 0; byte < length; ++byte) cursor.to[byte] = source[byte];
  }
  cursor.to += length;
  return true;
}

/// Goes on until either end is near. False at a faulty element.
[[gnu::target("avx2")]] bool unpack_quickly(SnappyCursor& cursor) {
  constexpr std::ptrdiff_t to_margin = 2 * longest_element + move_bytes;
  TagSteps steps;
  const char* const start = cursor.start;
  while (cursor.from_end - cursor.from > std::ssize(steps.one) && cursor.to_end - cursor.to > to_margin) {
    const char* const from = cursor.from;
    const char* const to_limit = cursor.to_end - to_margin;
    char* to = cursor.to;
    survey_tags(from, steps);
    std::size_t at = 0;
    while (at < survey_bytes && to < to_limit) {
      if (move_element(from + at, start, to)) [[likely]] {
        if (move_element(from + at + steps.one[at], start, to)) [[likely]] {
          at += steps.two[at];
          continue;
        }
        at += steps.one[at];
      }
      cursor.from = from + at;
      cursor.to = to;
      if (!unpack_element(cursor)) return false;
      at = cursor.from - from;
      to = cursor.to;
    }
    cursor.from = from + at;
    cursor.to = to;
  }
  return true;
}

}  // namespace

bool unpack_snappy(std::string_view packed, std::span<char> to) {
  if (take_varint(packed) != to.size()) return false;
  SnappyCursor cursor{packed.data(), packed.data() + packed.size(), to.data(), to.data(), to.data() + to.size()};
  if (quick::has_avx2() && !unpack_quickly(cursor)) return false;
  while (cursor.from != cursor.from_end) {
    if (!unpack_element(cursor)) return false;
  }
  return cursor.to == cursor.to_end;
}

}  // namespace cleave::io::parquet
