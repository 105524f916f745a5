#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace cleave::io {

/// The CRC-32 of some bytes that follow those whose CRC is `before`.
inline std::uint32_t crc_of(std::string_view bytes, std::uint32_t before = 0) {
  return static_cast<std::uint32_t>(crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace cleave::io
