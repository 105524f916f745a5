#include "runtime/io/formats/parquet/snappy.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "runtime/io/formats/parquet/bits.hpp"

// Most files use this codec, and unpacking is most of the time that reading them takes. Debian's libsnappy takes up to
// twice as long as this on the short elements that columns give.
namespace cleave::io::parquet {
namespace {

/// The low two bits of an element's tag.
enum SnappyElement : std::uint8_t { Literal, NearCopy, Copy, FarCopy };

/// A literal of more bytes has its length after the tag.
constexpr std::size_t longest_short_literal = 60;
/// The quick loop may read and write so far ahead.
constexpr std::ptrdiff_t snappy_margin = 80;

struct SnappyTag {
  std::uint8_t length;
  std::uint8_t is_rare;       ///< The quick loop leaves it to the careful one.
  std::uint16_t offset_mask;  ///< Of the two bytes after the tag.
  std::uint32_t offset_base;
};

constexpr auto snappy_tags = [] {
  std::array<SnappyTag, 256> tags{};
  for (unsigned tag = 0; tag < tags.size(); ++tag) {
    const auto length = static_cast<std::uint8_t>((tag >> 2) + 1);
    if (tag % 4 == Literal) tags[tag] = {length, length > longest_short_literal, 0, 0};
    if (tag % 4 == NearCopy) tags[tag] = {static_cast<std::uint8_t>((tag >> 2 & 7) + 4), false, 0xff, tag >> 5 << 8};
    if (tag % 4 == Copy) tags[tag] = {length, false, 0xffff, 0};
    if (tag % 4 == FarCopy) tags[tag] = {length, true, 0, 0};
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

/// Goes on until a rare or faulty element, or until either end is near. Literals and copies take one path, since no
/// processor can foresee which comes next.
void unpack_quickly(SnappyCursor& cursor) {
  if (cursor.from_end - cursor.from <= snappy_margin || cursor.to_end - cursor.to <= snappy_margin) return;
  const char* const from_limit = cursor.from_end - snappy_margin;
  const char* const to_limit = cursor.to_end - snappy_margin;
  const char* const start = cursor.start;
  const char* from = cursor.from;
  char* to = cursor.to;
  std::size_t tag = static_cast<std::uint8_t>(*from);
  while (from < from_limit && to < to_limit) {
    const SnappyTag& entry = snappy_tags[tag];
    const std::size_t length = entry.length;
    const std::size_t offset = entry.offset_base + (load<std::uint16_t>(from + 1) & entry.offset_mask);
    const std::size_t kind = tag % 4;
    if (entry.is_rare != 0 || offset > static_cast<std::size_t>(to - start)) [[unlikely]]
      break;
    // Both places of the next tag are read before the kind is known, which shortens the chain from tag to tag.
    const char* const after_literal = from + (tag >> 2) + 2;
    const char* next = from + kind + 1;
    const char* source = to - offset;
    std::size_t reach = offset;
    const std::size_t tag_after_literal = static_cast<std::uint8_t>(*after_literal);
    std::size_t next_tag = static_cast<std::uint8_t>(*next);
    asm("test %[kind], %[kind]; cmovz %[literal_tag], %[tag]; cmovz %[after], %[next]; cmovz %[bytes], %[source];"
        "cmovz %[length], %[reach]"
        : [tag] "+&r"(next_tag), [next] "+&r"(next), [source] "+&r"(source), [reach] "+&r"(reach)
        : [kind] "r"(kind), [literal_tag] "r"(tag_after_literal), [after] "r"(after_literal), [bytes] "r"(from + 1),
          [length] "r"(length)
        : "cc");
    if (reach >= length) [[likely]] {
      move_block<16>(to, source);
      if (length > 16) [[unlikely]]
        move_block<48>(to + 16, source + 16);
    } else if (offset == 0) {
      break;
    } else {
      // The copy repeats its own start, so what can be moved at once doubles.
      std::size_t done = 0;
      for (std::size_t period = offset; period < 16 && done < length; done += period, period *= 2)
        move_block<16>(to + done, source);
      for (const std::size_t back = done + offset; done < length; done += 16)
        move_block<16>(to + done, to + done - back);
    }
    to += length;
    from = next;
    tag = next_tag;
  }
  cursor.from = from;
  cursor.to = to;
}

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

}  // namespace

bool unpack_snappy(std::string_view packed, std::span<char> to) {
  if (take_varint(packed) != to.size()) return false;
  SnappyCursor cursor{packed.data(), packed.data() + packed.size(), to.data(), to.data(), to.data() + to.size()};
  while (cursor.from != cursor.from_end) {
    unpack_quickly(cursor);
    if (!unpack_element(cursor)) return false;
  }
  return cursor.to == cursor.to_end;
}

}  // namespace cleave::io::parquet
