#include "runtime/worker/exchange/shard_turns.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace cleave::worker {
namespace {

std::vector<std::uint32_t> deal(ShardTurns& turns, std::size_t rows) {
  std::vector<std::uint32_t> receivers(rows);
  turns.fill(turns.take(rows), receivers);
  return receivers;
}

TEST(ShardTurns, CutTheFirstFlushesAmongAllShards) {
  ShardTurns turns(3, 4);
  EXPECT_EQ(deal(turns, 7), (std::vector<std::uint32_t>{1, 1, 2, 2, 0, 0, 0}));
  EXPECT_EQ(deal(turns, 2), (std::vector<std::uint32_t>{1, 2}));
  EXPECT_EQ(deal(turns, 1), (std::vector<std::uint32_t>{0}));
}

TEST(ShardTurns, GiveLaterFlushesWhole) {
  ShardTurns turns(2, 0);
  for (int flush = 0; flush < 32; ++flush) EXPECT_EQ(turns.take(100).count, 2);
  EXPECT_EQ(deal(turns, 3), (std::vector<std::uint32_t>{0, 0, 0}));
  EXPECT_EQ(deal(turns, 3), (std::vector<std::uint32_t>{1, 1, 1}));
}

}  // namespace
}  // namespace cleave::worker
