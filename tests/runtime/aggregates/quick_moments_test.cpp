#include "runtime/aggregates/quick_moments.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>

#include "runtime/aggregates/exact.hpp"

namespace cleave::aggregates {
namespace {

/// Sums that a Pair holds, beside the same as an Exact.
struct BothSums {
  void add(double term) {
    pair = pair.plus(term);
    is_exact = is_exact && pair.lost == 0;
    exact.add(term);
  }

  Pair<double> pair{0, 0};
  Exact exact;
  bool is_exact = true;
};

// The further the values are from 0, the more digits cancel.
TEST(QuickCovariance, IsExactOrGivesUp) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> spread(-1, 1);
  int answers = 0;
  int refusals = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const double centre = std::ldexp(1, trial % 40);
    const std::uint64_t count = 2 + random() % 9;
    BothSums xs;
    BothSums ys;
    BothSums products;
    BothSums lost;
    for (std::uint64_t row = 0; row < count; ++row) {
      const double x = centre + spread(random);
      const double y = trial % 3 == 0 ? x : spread(random) - centre;
      xs.add(x);
      ys.add(y);
      products.add(x * y);
      lost.add(Halves(x).lost_with(Halves(y)));
    }
    if (!xs.is_exact || !ys.is_exact || !products.is_exact || !lost.is_exact) continue;
    const auto quick =
        quick_quotient(quick_comoment(xs.pair, ys.pair, products.pair, lost.pair, count), count * (count - 1));
    ++(quick ? answers : refusals);
    if (!quick) continue;
    products.exact.add(lost.exact);
    ASSERT_EQ(*quick,
              Exact::comoment(xs.exact, ys.exact, products.exact, count).quotient(std::array{count, count - 1}));
  }
  EXPECT_GT(answers, 8000);
  EXPECT_GT(refusals, 1000);
}

/// The sums that one comoment needs.
struct Comoment {
  void add(double x, double y) {
    xs.add(x);
    ys.add(y);
    products.add(x * y);
    lost.add(Halves(x).lost_with(Halves(y)));
    ++count;
  }
  [[nodiscard]] Estimate quick() const {
    if (!xs.is_exact || !ys.is_exact || !products.is_exact || !lost.is_exact) return {};
    return quick_comoment(xs.pair, ys.pair, products.pair, lost.pair, static_cast<double>(count));
  }
  [[nodiscard]] Exact exact() const {
    Exact total = products.exact;
    total.add(lost.exact);
    return Exact::comoment(xs.exact, ys.exact, total, count);
  }

  BothSums xs;
  BothSums ys;
  BothSums products;
  BothSums lost;
  std::uint64_t count = 0;
};

// Whole numbers make series that never vary, and products that are halfway between two doubles.
TEST(QuickCorrelation, IsExactOrGivesUp) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> spread(-1, 1);
  int answers = 0;
  int refusals = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const double centre = std::ldexp(1, trial % 31);
    const int scale = trial % 5 == 0 ? static_cast<int>(random() % 600) - 300 : 0;
    const auto draw = [&]() {
      const double offset = trial % 3 == 0 ? std::round(std::ldexp(spread(random), trial % 16)) : spread(random);
      return std::ldexp(centre + offset, scale);
    };
    Comoment xy;
    Comoment xx;
    Comoment yy;
    for (std::uint64_t rows = 2 + random() % 9; rows != 0; --rows) {
      const double x = draw();
      const double y = trial % 7 == 0 ? -x : draw();
      xy.add(x, y);
      xx.add(x, x);
      yy.add(y, y);
    }
    const std::optional<double> quick = quick_correlation(xy.quick(), xx.quick(), yy.quick());
    ++(quick ? answers : refusals);
    if (!quick) continue;
    ASSERT_EQ(quick, Exact::correlation(xy.exact(), xx.exact(), yy.exact())) << trial;
  }
  EXPECT_GT(answers, 8000);
  EXPECT_GT(refusals, 1000);
}

}  // namespace
}  // namespace cleave::aggregates
