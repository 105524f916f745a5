#include "runtime/io/formats/parquet/nulls.hpp"

#include <immintrin.h>

#include <array>
#include <bit>
#include <cstring>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/text/quick.hpp"

namespace cleave::io::parquet {
namespace {

/// For each pattern of nulls among the cells of a vector, the lane that each lane of 4 bytes takes, or -1 for zeros.
template <std::size_t width>
constexpr auto spread_lanes = [] {
  constexpr std::size_t lanes_of_cell = width / 4;
  std::array<std::array<std::int32_t, 8>, 1U << 32 / width> table{};
  for (std::size_t nulls = 0; nulls < table.size(); ++nulls) {
    std::int32_t next = 0;
    for (std::size_t lane = 0; lane < 8; ++lane)
      table[nulls][lane] = (nulls >> lane / lanes_of_cell & 1) != 0 ? -1 : next++;
  }
  return table;
}();

/// Does whole groups of 16 rows, and moves the pointers past them.
template <std::size_t width>
[[gnu::target("avx2,popcnt")]] void spread_avx2(const std::byte*& values, std::span<const std::uint8_t>& nulls,
                                                std::byte*& cells) {
  constexpr unsigned step = 32 / width;
  const std::byte* from = values;
  std::byte* to = cells;
  const std::uint8_t* flags = nulls.data();
  for (std::size_t groups = nulls.size() / 16; groups > 0; --groups, flags += 16) {
    const auto bits = static_cast<unsigned>(_mm_movemask_epi8(_mm_slli_epi16(load<__m128i>(flags), 7)));
#pragma GCC unroll 8
    for (unsigned row = 0; row < 16; row += step, to += 32) {
      const unsigned pattern = bits >> row & ((1U << step) - 1);
      const __m256i lanes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(spread_lanes<width>[pattern].data()));
      const __m256i moved =
          _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)), lanes);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_andnot_si256(_mm256_srai_epi32(lanes, 31), moved));
      from += (step - std::popcount(pattern)) * width;
    }
  }
  values = from;
  cells = to;
  nulls = nulls.last(nulls.size() % 16);
}

template <std::size_t width>
void spread_cells(const std::byte* values, std::span<const std::uint8_t> nulls, std::byte* cells) {
  if constexpr (width >= 4) {
    if (quick::has_avx2()) spread_avx2<width>(values, nulls, cells);
  }
  static constexpr std::array<std::byte, width> zeros{};
  for (const std::uint8_t null : nulls) {
    std::memcpy(cells, null != 0 ? zeros.data() : values, width);
    cells += width;
    values += (1 - null) * width;
  }
}

}  // namespace

void spread_among_nulls(const std::byte* values, std::size_t cell_bytes, std::span<const std::uint8_t> nulls,
                        std::byte* cells) {
  switch (cell_bytes) {
    case 1: return spread_cells<1>(values, nulls, cells);
    case 4: return spread_cells<4>(values, nulls, cells);
    case 8: return spread_cells<8>(values, nulls, cells);
    default: return spread_cells<16>(values, nulls, cells);
  }
}

}  // namespace cleave::io::parquet
