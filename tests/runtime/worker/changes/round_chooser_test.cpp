#include "runtime/worker/changes/round_chooser.hpp"

#include <gtest/gtest.h>

#include <cstdint>

namespace cleave::worker {
namespace {

constexpr RoundCost quiet_round{.work = 500'000, .carried = 100'000, .changed = 100};
constexpr int never = 1000;

int whole_rounds_before_turning(RoundChooser& chooser, const RoundCost& cost, std::uint64_t rounds_left = 1000) {
  int rounds = 0;
  for (; rounds < never && !chooser.prefers_changes(rounds_left); ++rounds) chooser.note_whole_round(cost);
  return rounds;
}

TEST(RoundChooser, StaysWholeWhereChangesCannotPay) {
  RoundCost busy = quiet_round;
  busy.changed = 20'000;
  RoundCost crowded = quiet_round;
  crowded.lacks_room = true;
  for (const RoundCost& cost : {busy, crowded, RoundCost{.work = 50, .carried = 10}}) {
    RoundChooser chooser;
    EXPECT_EQ(whole_rounds_before_turning(chooser, cost), never);
  }
  RoundChooser chooser;
  EXPECT_EQ(whole_rounds_before_turning(chooser, quiet_round, 3), never);
}

TEST(RoundChooser, TurnsBackWhenChangesGrowAndThenWaitsLonger) {
  RoundChooser chooser;
  const int first_wait = whole_rounds_before_turning(chooser, quiet_round);
  EXPECT_GT(first_wait, 16);
  EXPECT_LT(first_wait, 24);
  chooser.note_round_by_changes({.work = 500'000, .carried = 100'000});
  for (int round = 0; round < 100; ++round) chooser.note_round_by_changes({.work = 1000, .carried = 100'000});
  EXPECT_TRUE(chooser.prefers_changes(2));
  for (int round = 0; round < 2; ++round) chooser.note_round_by_changes({.work = 500'000, .carried = 100'000});
  const int second_wait = whole_rounds_before_turning(chooser, quiet_round);
  EXPECT_GT(second_wait, 2 * first_wait);
  EXPECT_LT(second_wait, never);
}

}  // namespace
}  // namespace cleave::worker
