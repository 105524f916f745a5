#include "runtime/state/timers.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <utility>
#include <vector>

namespace cleave::state {
namespace {

TEST(Timers, FireAsAMapOfDeadlinesWould) {
  constexpr std::uint32_t slots = 40;
  std::mt19937 random(7);
  Timers timers;
  timers.grow_to(slots);
  std::map<std::uint32_t, std::int64_t> model;
  std::size_t fired = 0;
  for (std::int64_t now = 0; now < 20'000; ++now) {
    const std::uint32_t slot = random() % slots;
    if (random() % 8 == 0) {
      timers.cancel(slot);
      model.erase(slot);
    } else {
      // The far ones leave enough stale entries to be dropped.
      timers.set(slot, model[slot] = now + static_cast<std::int64_t>(random() % 3 == 0 ? 100'000 : random() % 60));
    }
    if (random() % 4 != 0) continue;
    const std::vector<Timers::Timer> due = timers.take_due(now);
    ASSERT_TRUE(std::ranges::is_sorted(due, {}, &Timers::Timer::deadline));
    for (const Timers::Timer timer : due) {
      ASSERT_LE(timer.deadline, now);
      ASSERT_EQ(model.at(timer.slot), timer.deadline);
      fired += model.erase(timer.slot);
    }
    for (const auto& [waiting, deadline] : model) ASSERT_GT(deadline, now) << waiting;
  }
  EXPECT_GT(fired, 1000U);
}

TEST(Timers, NeverDivideATie) {
  Timers timers;
  timers.grow_to(4);
  for (const auto& [slot, deadline] : {std::pair{0U, 9}, {1U, 1}, {2U, 5}, {3U, 2}}) timers.set(slot, deadline);
  timers.set(3, 5);
  columns::RowList first = slots_of(timers.take_due(10, 2));
  std::ranges::sort(first);
  EXPECT_EQ(first, (columns::RowList{1, 2, 3}));
  EXPECT_EQ(slots_of(timers.take_due(10, 2)), columns::RowList{0});
}

}  // namespace
}  // namespace cleave::state
