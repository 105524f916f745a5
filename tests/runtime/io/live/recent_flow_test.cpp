#include "runtime/io/live/recent_flow.hpp"

#include <gtest/gtest.h>

namespace cleave::io {
namespace {

Moment after_ms(int milliseconds) { return Moment(std::chrono::hours(1) + std::chrono::milliseconds(milliseconds)); }

TEST(RecentFlow, ATrickleIsNotWaitedFor) {
  RecentFlow flow;
  for (int time = 0; time < 1000; ++time) {
    flow.note(500, after_ms(time));
    ASSERT_FALSE(flow.await(after_ms(time)));
  }
}

TEST(RecentFlow, AStreamIsWaitedForButNotSoonAfterAWaitInVain) {
  RecentFlow flow;
  flow.note(1'000'000, after_ms(0));
  EXPECT_EQ(flow.await(after_ms(50)), after_ms(100));
  flow.note(1'000'000, after_ms(60));
  EXPECT_EQ(flow.await(after_ms(150)), after_ms(160));
  EXPECT_FALSE(flow.await(after_ms(160)));
  flow.note(1'000'000, after_ms(500));
  EXPECT_FALSE(flow.await(after_ms(550)));
  EXPECT_EQ(flow.await(after_ms(570)), after_ms(600));
}

}  // namespace
}  // namespace cleave::io
