#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/io/formats/parquet/metadata.hpp"

// The compression of pages. A codec's library is loaded when it is first used.
namespace cleave::io::parquet {

/// Fills `to`. Throws Unreadable for an unknown codec, and unless the bytes unpack to just that size.
void decompress(Codec codec, std::string_view packed, std::span<char> to);

/// Appends one frame. The same bytes and level give the same frame.
void compress_zstd(std::string_view bytes, int level, std::string& out);

}  // namespace cleave::io::parquet
