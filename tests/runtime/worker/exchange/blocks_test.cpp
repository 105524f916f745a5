#include "runtime/worker/exchange/blocks.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "runtime/columns/position.hpp"

namespace cleave::worker {
namespace {

using Positions = std::vector<std::int64_t>;

columns::Batch at(const Positions& positions) {
  columns::Batch batch{positions.size(), {}, columns::Column::make({columns::Scalar::I64}, positions.size())};
  std::ranges::copy(positions, batch.position->as<std::int64_t>());
  return batch;
}

Positions positions_of(const columns::Batch& batch) {
  if (batch.rows == 0) return {};
  return {batch.position->as<std::int64_t>(), batch.position->as<std::int64_t>() + batch.rows};
}

TEST(Blocks, FindsTheRunsOfABatch) {
  EXPECT_EQ(Blocks(2).runs(at({-5, -4, -1, 0, 1, 2, 3, 40})),
            (std::vector<BlockRun>{{-2, 0, 1}, {-1, 1, 2}, {0, 3, 4}, {10, 7, 1}}));
  EXPECT_TRUE(Blocks(2).runs({}).empty());
}

TEST(Blocks, GoesByTheLeadingIntegerOfALongerPosition) {
  const std::string texts[] = {columns::position_bytes(3) + "a", columns::position_bytes(3) + "b",
                               columns::position_bytes(4) + "a"};
  const columns::Batch batch{3, {}, columns::Column::make({columns::Scalar::Str}, 3)};
  std::ranges::transform(texts, batch.position->as<columns::Text>(),
                         [](const std::string& text) { return columns::Text(text); });
  EXPECT_EQ(Blocks(2).runs(batch), (std::vector<BlockRun>{{0, 0, 2}, {1, 2, 1}}));
}

TEST(Blocks, AreDealtRoundTheShards) {
  const columns::Batch batches[] = {at({-1, 0, 1, 2}), at({3, 6, 10})};
  const std::vector<columns::Batch> dealt = Blocks(1).deal(batches, 3);
  EXPECT_EQ(positions_of(dealt.at(0)), (Positions{0, 1, 6}));
  EXPECT_EQ(positions_of(dealt.at(1)), (Positions{2, 3}));
  EXPECT_EQ(positions_of(dealt.at(2)), (Positions{-1, 10}));
}

}  // namespace
}  // namespace cleave::worker
