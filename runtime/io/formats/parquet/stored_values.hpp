#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/formats/parquet/schema.hpp"

// What one decoded value of a leaf means.
namespace cleave::io::parquet {

/// A decimal of more bytes fits no field.
inline constexpr std::size_t longest_decimal = 64;

/// Of a byte array, of fixed length or not. Those of a short one last as long as the value.
std::string_view bytes_of(const LeafType& type, const std::byte* value);

/// Of a float of any width.
double float_of(const LeafType& type, const std::byte* value);

inline std::int64_t whole_microseconds(std::int64_t nanoseconds) {
  return nanoseconds / 1000 - (nanoseconds % 1000 < 0 ? 1 : 0);
}

/// Of a date, a timestamp, a time of day or an interval, rounded down. Nothing if they do not fit in 64 bits, or if an
/// interval has months.
std::optional<std::int64_t> microseconds_of(const LeafType& type, const std::byte* value);

/// The value as a CSV file would have it. Bytes are given as they are.
std::string spell(const LeafType& type, const std::byte* value);

}  // namespace cleave::io::parquet
