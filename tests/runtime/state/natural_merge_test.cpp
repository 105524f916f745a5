#include "runtime/state/natural_merge.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "runtime/state/radix_sort.hpp"
#include "tests/runtime/columns/tables.hpp"

namespace cleave::state {
namespace {

using namespace columns::testing;

/// Keys that tie in threes, and positions, in stretches of this length that are shuffled.
Batch shuffled_stretches(std::size_t length, std::int64_t sign) {
  constexpr std::size_t rows = 12'000;
  std::vector<std::int64_t> stretches(rows / length);
  std::iota(stretches.begin(), stretches.end(), 0);
  std::ranges::shuffle(stretches, std::mt19937(1));
  Batch batch{rows, {Column::make(i64, rows), Column::make(i64, rows)}};
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int64_t position = stretches[row / length] * length + row % length;
    batch.columns[0].as<std::int64_t>()[row] = sign * (position / 3 - 1000);
    batch.columns[1].as<std::int64_t>()[row] = position;
  }
  return batch;
}

TEST(NaturalMerge, FindsTheOrderOfLongStretches) {
  for (const std::uint8_t descends : {0, 1}) {
    for (const std::size_t length : {200, 1000, 12'000}) {
      const Batch rows = shuffled_stretches(length, descends != 0 ? -1 : 1);
      const Column* const ties = &rows.columns[1];
      EXPECT_EQ(natural_merge(rows, {&descends, 1}, ties),
                radix_sort(encode_sort_keys(rows, {&descends, 1}, ties), rows.rows));
    }
  }
}

TEST(NaturalMerge, GivesUpOnShortStretchesAndOtherTypes) {
  const std::vector<std::uint8_t> ascending{0};
  EXPECT_FALSE(natural_merge(shuffled_stretches(4, 1), ascending, nullptr));
  EXPECT_FALSE(natural_merge(table({f64}, {"-2", "-1"}), ascending, nullptr));
  EXPECT_FALSE(natural_merge(table({maybe(i64)}, {"-1", "null"}), ascending, nullptr));
}

}  // namespace
}  // namespace cleave::state
