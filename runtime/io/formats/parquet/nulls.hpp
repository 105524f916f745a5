#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace cleave::io::parquet {

/// The next function looks so far past the last value.
inline constexpr std::size_t spread_slack = 32;

/// Gives each row the next of the cells in `values`, or zeros if its flag is 1.
void spread_among_nulls(const std::byte* values, std::size_t cell_bytes, std::span<const std::uint8_t> nulls,
                        std::byte* cells);

}  // namespace cleave::io::parquet
