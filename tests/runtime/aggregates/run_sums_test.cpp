#include "runtime/aggregates/run_sums.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "runtime/aggregates/exact.hpp"

namespace cleave::aggregates {
namespace {

std::optional<double> sum_of_one_run(const std::vector<double>& terms) {
  const std::vector<std::uint32_t> starts{7, 7 + static_cast<std::uint32_t>(terms.size())};
  double sum = 0;
  return RunSums().add(terms.data(), RunSums::bound_of(terms), starts, &sum) ? std::optional(sum) : std::nullopt;
}

TEST(RunSums, HaveTheBitsOfExactSums) {
  std::mt19937_64 random(1);
  RunSums adder;
  for (int trial = 0; trial < 60; ++trial) {
    const int scale = static_cast<int>(random() % 1600) - 850;
    const std::uint64_t spread = 1 + random() % 40;
    const std::uint64_t longest = trial % 2 == 0 ? 9 : 2000;
    std::vector<double> terms(RunSums::most_terms - trial % 3);
    for (double& term : terms) {
      const auto digits = static_cast<double>(random() >> 11);
      term = std::ldexp(trial % 4 < 2 || random() % 2 == 0 ? digits : -digits,
                        scale - static_cast<int>(random() % spread));
    }
    std::vector<std::uint32_t> starts{0};
    while (starts.back() < terms.size()) {
      starts.push_back(std::min<std::uint32_t>(starts.back() + 1 + random() % longest, terms.size()));
    }
    std::vector<double> sums(starts.size() - 1);
    ASSERT_TRUE(adder.add(terms.data(), RunSums::bound_of(terms), starts, sums.data())) << trial;
    for (std::size_t run = 0; run < sums.size(); ++run) {
      Exact exact;
      for (std::size_t term = starts[run]; term < starts[run + 1]; ++term) exact.add(terms[term]);
      ASSERT_EQ(sums[run], exact.rounded()) << trial << ", run " << run;
    }
  }
}

TEST(RunSums, RoundOnce) {
  EXPECT_EQ(sum_of_one_run({1, 0x1p-53}), 1.0);
  EXPECT_EQ(sum_of_one_run({1, 0x1p-53, 0x1p-90}), 1 + 0x1p-52);
  EXPECT_EQ(sum_of_one_run({1, 0x1p-90, -1}), 0x1p-90);
  EXPECT_EQ(std::bit_cast<std::uint64_t>(sum_of_one_run({-0.0, -0.0}).value()), 0);
  std::vector<double> many(1024, 1.0);
  many.insert(many.end(), {0x1p-43, 0x1p-90});
  EXPECT_EQ(sum_of_one_run(many), 1024 + 0x1p-42);
}

TEST(RunSums, DeclineWhatFixedPointCannotHold) {
  using Limits = std::numeric_limits<double>;
  for (const double odd : {0x1p-200, Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    EXPECT_EQ(sum_of_one_run({1, 2, odd}), std::nullopt) << odd;
    EXPECT_EQ(sum_of_one_run({1, 2, 3, 4, 5, odd, 6, 7, 8}), std::nullopt) << odd;
  }
}

}  // namespace
}  // namespace cleave::aggregates
