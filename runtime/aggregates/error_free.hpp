#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

// Sums and products of doubles that keep what rounding would lose.
namespace cleave::aggregates {

/// A sum as two numbers that add up to it.
template <class Number>
struct Pair {
  Number high;
  Number low;
  Number lost{};  ///< What the last addition could not keep; not a number after an overflow.

  [[nodiscard]] Pair plus(Number value) const {
    const Number sum = high + value;
    const Number error = error_of(sum, high, value);
    const Number errors = low + error;
    return {sum, errors, error_of(errors, low, error)};
  }
  /// Knuth's two-sum.
  static Number error_of(Number sum, Number left, Number right) {
    const Number right_part = sum - left;
    return (left - (sum - right_part)) + (right - right_part);
  }
};

/// Whether a double holds the value, and two hold its product with another such.
inline bool is_tame(std::int64_t value) { return std::fabs(static_cast<double>(value)) < 0x1p53; }
inline bool is_tame(double value) { return std::fabs(value) < 0x1p400 && (std::fabs(value) > 0x1p-400 || value == 0); }

/// A tame value, and its two halves of 26 bits, which multiply without rounding.
struct Halves {
  explicit Halves(double value) : whole(value) {
    const double spread = value * (0x1p27 + 1);
    upper = spread - (spread - value);
    lower = value - upper;
  }
  /// Dekker's: what rounding takes from the product.
  [[nodiscard]] double lost_with(const Halves& other) const {
    return (((upper * other.upper - whole * other.whole) + upper * other.lower) + lower * other.upper) +
           lower * other.lower;
  }

  double whole;
  double upper = 0;
  double lower = 0;
};

template <class Cell>
using Widest = std::conditional_t<std::is_integral_v<Cell>, std::int64_t, double>;

}  // namespace cleave::aggregates
