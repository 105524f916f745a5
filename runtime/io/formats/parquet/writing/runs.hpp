#pragma once

#include <cstdint>
#include <span>
#include <string>

// Parquet's two ways of packing integers into few bits. Each function appends to `out`.
namespace cleave::io::parquet::writing {

/// The RLE and bit-packing hybrid, without a length before it. The values have at most `width` bits.
void put_hybrid(std::string& out, std::span<const std::uint8_t> values, unsigned width);
void put_hybrid(std::string& out, std::span<const std::uint32_t> values, unsigned width);

/// DELTA_BINARY_PACKED.
void put_deltas(std::string& out, std::span<const std::int32_t> values);
void put_deltas(std::string& out, std::span<const std::int64_t> values);

/// About how many bits `put_deltas` takes for each value, judged from a sample.
double delta_bits(std::span<const std::int32_t> values);
double delta_bits(std::span<const std::int64_t> values);

}  // namespace cleave::io::parquet::writing
