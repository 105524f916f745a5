#include "runtime/columns/merge.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace cleave::columns {
namespace {

columns::Batch batch_at(const std::vector<std::int64_t>& positions) {
  const columns::Column column = columns::Column::make({columns::Scalar::I64}, positions.size());
  std::ranges::copy(positions, column.as<std::int64_t>());
  return {positions.size(), {column}, column};
}

TEST(Merge, OrdersPositionsThatAreCloseOrFarApart) {
  std::mt19937_64 random(1);
  for (const std::uint64_t gap : {1, 3, 40, 5000, 1 << 30}) {
    for (const std::size_t count : {2, 7, 32}) {
      std::vector<std::int64_t> expected;
      std::vector<std::vector<std::int64_t>> dealt(count);
      for (std::int64_t position = -30000; expected.size() < 20000;) {
        position += static_cast<std::int64_t>(random() % 3000 == 0 ? 1 << 24 : 1 + random() % gap);
        expected.push_back(position);
        dealt[random() % count].push_back(position);
      }
      std::vector<std::vector<columns::Batch>> runs(count);
      for (std::size_t run = 0; run < count; ++run) runs[run].push_back(batch_at(dealt[run]));
      std::vector<columns::Batch> merged;
      merge_runs(std::move(runs), merged);
      const columns::Batch whole = columns::concatenate(merged);
      const auto* const values = whole.columns[0].as<std::int64_t>();
      EXPECT_EQ(std::vector(values, values + whole.rows), expected) << gap << ' ' << count;
    }
  }
}

}  // namespace
}  // namespace cleave::columns
