#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace cleave::columns {

/// `text.find(part, from)`, in time that grows with the sum of their lengths and not with the product.
inline std::size_t find_part(std::string_view text, std::string_view part, std::size_t from = 0) {
  constexpr std::size_t longest_compared_afresh = 32;
  if (part.size() <= longest_compared_afresh || from > text.size()) return text.find(part, from);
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
