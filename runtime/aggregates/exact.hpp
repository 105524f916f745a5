#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cleave::aggregates {

/// A binary fixed-point number that is as wide as it needs to be, so that adding to it never rounds.
class Exact {
 public:
  /// A number as `magnitude * 2^exponent`. One that is not finite counts as 0: the sum of the factors has it.
  struct Factor {
    explicit Factor(double value);
    explicit Factor(std::int64_t value);

    std::uint64_t magnitude = 0;
    int exponent = 0;
    bool negative = false;
  };

  /// Infinities and NaN are remembered apart from the finite terms.
  void add(double value);
  void add(std::int64_t value);
  void add_product(Factor left, Factor right);
  void add(const Exact& other);

  /// Appends bytes that `add_saved` takes from the front of `saved`.
  void save(std::string& out) const;
  void add_saved(std::string_view& saved);

  /// The nearest double, ties to even; never -0.0.
  [[nodiscard]] double rounded() const;
  /// Two doubles that add up to it, if its nearest and the nearest to the rest do.
  [[nodiscard]] std::optional<std::array<double, 2>> as_pair() const;
  /// The nearest double to this number over the product of the divisors.
  [[nodiscard]] double quotient(std::span<const std::uint64_t> divisors) const;
  /// Its root, even where a double has no room for the quotient itself.
  [[nodiscard]] double root_of_quotient(std::span<const std::uint64_t> divisors) const;

  /// `count * products - left * right`, of the sums of two series and of their products. NaN unless they are finite.
  static Exact comoment(const Exact& left, const Exact& right, const Exact& products, std::uint64_t count);
  /// `xy / sqrt(xx * yy)`, of comoments: the root of the quotient of `xy * xy` and `xx * yy`, each of which is rounded
  /// once. So it is never above 1, and is 1 on a line. Nothing if it would divide by zero.
  static std::optional<double> correlation(const Exact& xy, const Exact& xx, const Exact& yy);

 private:
  void add_term(std::uint64_t magnitude, int exponent, bool negative);
  void add_product(std::uint64_t left, std::uint64_t right, int exponent, bool negative);
  void add_product(const Exact& left, const Exact& right, bool negative);
  void cover(int first, int end);
  void carry();
  /// Leaves the absolute value, in digits that are all in range, and tells whether it was negative.
  bool take_sign();
  /// Of an absolute value, which gets enough further digits to round by. Tells whether there was a remainder.
  bool divide(std::span<const std::uint64_t> divisors);
  /// Of an absolute value, to which `inexact` adds a little less than its last place.
  [[nodiscard]] double nearest(bool inexact) const;

  std::vector<std::int64_t> digits_;  ///< In base 2^32, the lowest first. Carries wait in the upper halves.
  int first_ = 0;                     ///< The power of 2^32 of the lowest digit.
  std::uint32_t uncarried_ = 0;
  double not_finite_ = 0;  ///< The sum of the infinities and NaNs.
};

/// The mean of so many values, from their `rounded` sum in units of which `one` make 1. `exact` gives the sum itself,
/// and is called only if that is too large for a double.
template <class ExactSum>
double mean_of(double rounded, std::int64_t count, double one, ExactSum exact) {
  if (std::isinf(rounded)) [[unlikely]]
    return exact().quotient(std::array{static_cast<std::uint64_t>(count)});
  return rounded / (static_cast<double>(count) * one);
}

}  // namespace cleave::aggregates
