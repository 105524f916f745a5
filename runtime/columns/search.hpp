#pragma once

#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace cleave::columns {

/// `text.find(part, from)`, for a part of two bytes or more that could start at 16 places or more. It tries 16 at once,
/// by the part's first and last bytes.
inline std::size_t find_by_ends(std::string_view text, std::string_view part, std::size_t from) {
  const auto places_of = [&](std::size_t at, char byte) {
    return _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at)), _mm_set1_epi8(byte));
  };
  const std::size_t last = text.size() - part.size() + 1 - sizeof(__m128i);
  for (std::size_t at = from;; at = std::min(at + sizeof(__m128i), last)) {
    unsigned places = _mm_movemask_epi8(places_of(at, part.front()) & places_of(at + part.size() - 1, part.back()));
    for (; places != 0; places &= places - 1) {
      const std::size_t start = at + std::countr_zero(places);
      if (std::memcmp(text.data() + start, part.data(), part.size()) == 0) return start;
    }
    if (at == last) return std::string_view::npos;
  }
}

/// `text.find(part, from)`, in time that grows with the sum of their lengths and not with the product.
inline std::size_t find_part(std::string_view text, std::string_view part, std::size_t from = 0) {
  constexpr std::size_t longest_compared_afresh = 32;
  if (from > text.size()) return std::string_view::npos;
  if (part.size() == 1) return text.find(part.front(), from);
  if (part.size() <= longest_compared_afresh) {
    const bool suits_vectors = part.size() > 1 && text.size() - from + 1 >= part.size() + sizeof(__m128i);
    return suits_vectors ? find_by_ends(text, part, from) : text.find(part, from);
  }
  const void* const found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

/// Whether the offset lies between two characters of UTF-8 text, or at one of its ends.
inline bool is_boundary(std::string_view text, std::size_t offset) {
  return offset == text.size() || (text[offset] & 0xC0) != 0x80;
}

inline std::int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

/// Whether a part of the text, given as a view into it, is made of whole characters.
inline bool is_whole_characters(std::string_view text, std::string_view part) {
  const auto start = static_cast<std::size_t>(part.data() - text.data());
  return part.empty() || (is_boundary(text, start) && is_boundary(text, start + part.size()));
}

}  // namespace cleave::columns
