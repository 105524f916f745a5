#include "runtime/worker/changes/replay_chooser.hpp"

#include <gtest/gtest.h>

namespace cleave::worker {
namespace {

constexpr RoundCost few_edits{.carried = 100'000, .changed = 100};
constexpr RoundCost many_edits{.carried = 100'000, .changed = 20'000};
constexpr RoundCost all_replaced{.carried = 100'000, .changed = 200'000};
constexpr int no_turn = 1000;

int rounds_before_turning(ReplayChooser& chooser, const RoundCost& cost) {
  const bool replayed = chooser.replays();
  int rounds = 0;
  for (; rounds < no_turn && chooser.replays() == replayed; ++rounds) chooser.note_round(cost);
  return rounds;
}

TEST(ReplayChooser, NeverTakesChangesThatCostMoreThanAReplay) {
  ReplayChooser chooser;
  EXPECT_TRUE(chooser.replays());
  EXPECT_EQ(rounds_before_turning(chooser, many_edits), no_turn);
}

TEST(ReplayChooser, TurnsOnceTheOtherWayWouldHavePaid) {
  ReplayChooser chooser;
  EXPECT_EQ(rounds_before_turning(chooser, few_edits), 1);
  EXPECT_EQ(rounds_before_turning(chooser, few_edits), no_turn);
  EXPECT_EQ(rounds_before_turning(chooser, all_replaced), 1);
  EXPECT_EQ(rounds_before_turning(chooser, few_edits), 17);
  EXPECT_EQ(rounds_before_turning(chooser, many_edits), 8);
}

}  // namespace
}  // namespace cleave::worker
