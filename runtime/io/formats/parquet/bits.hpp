#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Numbers that are packed from the lowest bit up. These look past the last byte, into a page's padding.
namespace cleave::io::parquet {

template <class Value>
Value load(const void* from) {
  Value value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

/// The number at this place among those of `width` bits, up to 64.
inline std::uint64_t unpack_one(const char* from, unsigned width, std::size_t place) {
  const std::size_t bit = place * width;
  const auto window = load<unsigned __int128>(from + bit / 8) >> bit % 8;
  return static_cast<std::uint64_t>(window & ((static_cast<unsigned __int128>(1) << width) - 1));
}

/// So many numbers of up to 32 bits, from the place `first` on.
void unpack(const char* from, unsigned width, std::size_t first, std::size_t count, std::uint32_t* to);
/// The same for up to 8 bits.
void unpack(const char* from, unsigned width, std::size_t first, std::size_t count, std::uint8_t* to);

/// Takes a number of 7 bits a byte from the front. Throws Unreadable.
std::uint64_t take_varint(std::string_view& bytes);

[[noreturn]] void fail_short_page();

}  // namespace cleave::io::parquet
