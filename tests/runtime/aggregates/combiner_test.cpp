

#include "runtime/aggregates/combiner.hpp"
#include <gtest/gtest.h>

namespace cleave::aggregates::testing {
namespace {

TEST(Combiner, InALoopIsJudgedOnlyWhenFull) {
  EXPECT_TRUE(combiner_is_futile(1 << 20, 1 << 20, false));
  EXPECT_FALSE(combiner_is_futile(1 << 20, 1 << 20, true));
  EXPECT_TRUE(combiner_is_futile(max_combined_keys, max_combined_keys, true));
}

/// How many keys the table has when rows first go past it, if so many `hits` of each 4096 rows find their keys.
std::size_t keys_at_first_bypass(std::size_t shards, std::size_t hits) {
  constexpr std::size_t rows = 4096;
  CombinerPolicy policy({.passes_cheaply = true, .shards = shards});
  std::size_t keys = 0;
  while (!policy.passes(rows)) {
    keys += rows - hits;
    policy.must_flush(rows, keys, keys, false);
  }
  return keys;
}

TEST(Combiner, OnManyShardsIsJudgedEarlyByWhatASmallTableCanFind) {
  EXPECT_EQ(keys_at_first_bypass(2, 0), 1 << 16);
  EXPECT_EQ(keys_at_first_bypass(32, 0), 1 << 13);
  EXPECT_GT(keys_at_first_bypass(32, 800), 1 << 15);
}

/// Runs a round in which rows that enter the table make so many keys. True if they entered it.
bool combines_round(CombinerPolicy& policy, std::size_t rows, std::size_t keys) {
  const bool combines = !policy.passes(rows);
  if (combines) policy.must_flush(rows, keys, keys, false);
  policy.rewind();
  return combines;
}

TEST(Combiner, InALoopRestsAfterARoundThatItDidNotHalve) {
  CombinerPolicy policy({.passes_cheaply = true, .in_loop = true});
  EXPECT_TRUE(combines_round(policy, 10'000, 4000));
  EXPECT_TRUE(combines_round(policy, 10'000, 8000));
  std::size_t rested = 0;
  while (rested < 100 && !combines_round(policy, 10'000, 8000)) ++rested;
  EXPECT_EQ(rested, 32);

  EXPECT_FALSE(combines_round(policy, 30'000, 8000));
  EXPECT_TRUE(combines_round(policy, 30'000, 8000));
  EXPECT_TRUE(combines_round(policy, 30'000, 8000));
}

TEST(Combiner, InALoopNeverRestsIfOnlyAccumulatorsCanTravel) {
  CombinerPolicy policy({.in_loop = true});
  EXPECT_TRUE(combines_round(policy, 10'000, 10'000));
  EXPECT_TRUE(combines_round(policy, 10'000, 10'000));
}

}  // namespace
}  // namespace cleave::aggregates::testing
