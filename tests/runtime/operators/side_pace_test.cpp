#include "runtime/operators/side_pace.hpp"

#include <gtest/gtest.h>

namespace cleave::operators {
namespace {

TEST(SidePace, LetsASideWaitOnlyWhileItIsFarAhead) {
  constexpr std::size_t many = 1'000'000;
  SidePace pace(10);
  pace.advance(0, 110);
  pace.advance(1, 100);
  pace.take_rows(0, many);
  EXPECT_FALSE(pace.can_wait(0));

  pace.advance(0, 111);
  pace.take_rows(0, 1);
  EXPECT_FALSE(pace.can_wait(0));
  pace.take_rows(0, many);
  EXPECT_TRUE(pace.can_wait(0));
  EXPECT_FALSE(pace.can_wait(1));

  pace.finish(1);
  EXPECT_FALSE(pace.can_wait(0));
}

}  // namespace
}  // namespace cleave::operators
