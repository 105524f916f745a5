#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "planner/ir/decimal.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/aggregates/exact.hpp"
#include "runtime/aggregates/quick_moments.hpp"

namespace cleave::aggregates {

/// Where the sums of two series stand. A sum of products takes two places: one for the rounded products, and the next
/// for what rounding lost. A variance has one series twice, and only a correlation has the sums of squares.
struct MomentPlaces {
  std::size_t x = 0;
  std::size_t y = 0;
  std::size_t xy = 0;
  std::size_t xx = 0;
  std::size_t yy = 0;
};

/// Makes a variance, deviation, covariance or correlation from exact sums.
class MomentFormula {
 public:
  explicit MomentFormula(const plan::Aggregate& aggregate)
      : reducer_(aggregate.reducer),
        first_one_(ir::power_of_ten(scale_of(aggregate.argument_types.front().scalar))),
        last_one_(ir::power_of_ten(scale_of(aggregate.argument_types.back().scalar))) {}

  /// Of two values or more. `pair_at` gives the sum at a place as a Pair, with a NaN if none holds it, and `exact_at`
  /// as an Exact. Nothing stands for null.
  [[nodiscard]] std::optional<double> value(MomentPlaces at, std::uint64_t count, auto pair_at, auto exact_at) const {
    const std::optional<double> quick = quick_value(at, static_cast<double>(count), pair_at);
    return quick ? quick : exact_value(at, count, exact_at);
  }

 private:
  /// Nothing if only `exact_value` can tell.
  [[nodiscard]] std::optional<double> quick_value(MomentPlaces at, double count, auto pair_at) const {
    const auto comoment = [&](std::size_t left, std::size_t right, std::size_t products) {
      return quick_comoment(pair_at(left), pair_at(right), pair_at(products), pair_at(products + 1), count);
    };
    const Estimate shared = comoment(at.x, at.y, at.xy);
    if (reducer_ == ir::Reducer::Correlation) {
      if (count >= 0x1p53) return std::nullopt;
      return quick_correlation(shared, comoment(at.x, at.x, at.xx), comoment(at.y, at.y, at.yy));
    }
    const double divisor = count * (count - 1) * static_cast<double>(first_one_) * static_cast<double>(last_one_);
    if (divisor >= 0x1p53) return std::nullopt;
    const std::optional<double> value = quick_quotient(shared, divisor);
    return value && reducer_ == ir::Reducer::Deviation ? std::sqrt(*value) : value;
  }

  [[nodiscard]] std::optional<double> exact_value(MomentPlaces at, std::uint64_t count, auto exact_at) const {
    const auto comoment = [&](const Exact& left, const Exact& right, std::size_t products) {
      Exact total = exact_at(products);
      total.add(exact_at(products + 1));
      return Exact::comoment(left, right, total, count);
    };
    const Exact xs = exact_at(at.x);
    const Exact ys = at.y != at.x ? exact_at(at.y) : Exact();
    const Exact shared = comoment(xs, at.y != at.x ? ys : xs, at.xy);
    if (reducer_ == ir::Reducer::Correlation) {
      return Exact::correlation(shared, comoment(xs, xs, at.xx), comoment(ys, ys, at.yy));
    }
    const std::array divisors{count, count - 1, first_one_, last_one_};
    return reducer_ == ir::Reducer::Deviation ? shared.root_of_quotient(divisors) : shared.quotient(divisors);
  }

  ir::Reducer reducer_;
  // The units in 1, of the first argument and the last.
  std::uint64_t first_one_;
  std::uint64_t last_one_;
};

}  // namespace cleave::aggregates
