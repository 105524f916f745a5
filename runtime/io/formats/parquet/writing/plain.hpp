#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>

#include "runtime/columns/text.hpp"
#include "runtime/io/formats/parquet/writing/leaf.hpp"

namespace cleave::io::parquet::writing {

inline void put_length(std::string& out, std::uint32_t length) {
  out.append(reinterpret_cast<const char*>(&length), sizeof length);
}

/// Appends the values in the PLAIN encoding of a physical type.
template <class Cell>
void put_plain(std::string& out, std::span<const Cell> values, Physical physical) {
  const std::size_t start = out.size();
  if constexpr (std::is_same_v<Cell, columns::Text>) {
    for (const columns::Text& text : values) {
      put_length(out, text.size);
      out += text.view();
    }
  } else if constexpr (std::is_same_v<Cell, std::uint8_t>) {
    out.resize(start + (values.size() + 7) / 8);
    char* const bits = out.data() + start;
    for (std::size_t at = 0; at < values.size(); ++at) bits[at / 8] |= static_cast<char>(values[at] << at % 8);
  } else if (physical != Physical::FixedLenByteArray) {
    out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  } else if constexpr (std::is_same_v<Cell, std::int64_t>) {
    out.resize(start + values.size() * decimal_bytes);
    char* next = out.data() + start;
    for (const std::int64_t value : values) {
      const std::uint64_t big_endian = __builtin_bswap64(static_cast<std::uint64_t>(value));
      *next = static_cast<char>(value >> 63);
      std::memcpy(next + 1, &big_endian, sizeof big_endian);
      next += decimal_bytes;
    }
  }
}

}  // namespace cleave::io::parquet::writing
