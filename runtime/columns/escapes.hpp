#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

// An encoded text ends with a 0, so its own bytes 0 and 1 become `escape` and the byte plus one.
namespace cleave::columns {

inline constexpr unsigned char escape = 1;

/// The length of a text, from its ascending encoding without the 0.
inline std::size_t unescaped_size(std::string_view encoded) {
  std::size_t size = encoded.size();
  for (std::size_t at = 0; (at = encoded.find(static_cast<char>(escape), at)) != std::string_view::npos; at += 2)
    --size;
  return size;
}

/// Writes that text, and returns where it ends.
inline char* unescape(std::string_view encoded, char* out) {
  for (std::size_t plain = 0; (plain = encoded.find(static_cast<char>(escape))) != std::string_view::npos;) {
    std::memcpy(out, encoded.data(), plain);
    out += plain;
    *out++ = static_cast<char>(encoded[plain + 1] - 1);
    encoded.remove_prefix(plain + 2);
  }
  std::memcpy(out, encoded.data(), encoded.size());
  return out + encoded.size();
}

}  // namespace cleave::columns
