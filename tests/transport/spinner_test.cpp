#include "transport/spinner.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace cleave::transport {
namespace {

/// How many waits go without a spin before the next one, which has this outcome.
std::size_t rest_before(Spinner& spinner, bool outcome) {
  for (std::size_t waits = 0;; ++waits) {
    bool has_spun = false;
    const bool came = spinner.spin_until([&] {
      has_spun = true;
      return outcome;
    });
    EXPECT_EQ(came, has_spun && outcome);
    if (has_spun) return waits;
  }
}

TEST(Spinner, RestsLongerAfterEachFailureUpToALimit) {
  Spinner spinner;
  std::vector<std::size_t> rests(10);
  for (std::size_t& rest : rests) rest = rest_before(spinner, false);
  EXPECT_THAT(rests, testing::ElementsAre(0, 1, 3, 7, 15, 31, 63, 127, 255, 255));
}

TEST(Spinner, RecoversOnceSpinsSucceed) {
  Spinner spinner;
  for (int failure = 0; failure < 10; ++failure) rest_before(spinner, false);
  EXPECT_EQ(rest_before(spinner, true), Spinner::longest_rest);
  for (int success = 0; success < 10; ++success) EXPECT_EQ(rest_before(spinner, true), 0);
  rest_before(spinner, false);
  EXPECT_EQ(rest_before(spinner, true), 1);
}

}  // namespace
}  // namespace cleave::transport
