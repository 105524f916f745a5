#pragma once

#include <span>
#include <string_view>

namespace cleave::io::parquet {

/// Fills `to` from a raw Snappy block. False unless the block is sound and unpacks to just that size.
bool unpack_snappy(std::string_view packed, std::span<char> to);

}  // namespace cleave::io::parquet
