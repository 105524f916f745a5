#include "runtime/reference/exact.hpp"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <limits>
#include <numeric>

#include "planner/ir/decimal.hpp"

namespace cleave::reference {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

constexpr int precision = std::numeric_limits<double>::digits;
constexpr int lowest_exponent = std::numeric_limits<double>::min_exponent - precision;

/// The number `units * 2^exponent`.
struct Dyadic {
  Integer units = 0;
  int exponent = 0;

  Dyadic& operator+=(const Dyadic& term) {
    if (term.exponent < exponent) {
      units <<= exponent - term.exponent;
      exponent = term.exponent;
    }
    units += term.units << (term.exponent - exponent);
    return *this;
  }
  Dyadic operator*(const Dyadic& factor) const { return {units * factor.units, exponent + factor.exponent}; }
};

bool is_finite(const Value& number) { return number.is_integer() || std::isfinite(number.real()); }

Dyadic exactly(const Value& finite) {
  if (finite.is_integer()) return {finite.integer()};
  int exponent = 0;
  const double fraction = std::frexp(finite.real(), &exponent);
  return {static_cast<std::int64_t>(std::ldexp(fraction, precision)), exponent - precision};
}

Dyadic total(const Values& finite) {
  Dyadic sum;
  for (const Value& number : finite) sum += exactly(number);
  return sum;
}

/// The double nearest to the quotient. The divisor is positive.
double nearest(const Dyadic& dividend, const Integer& divisor) {
  if (dividend.units == 0) return 0;
  // Enough further bits that some of the quotient's are always dropped.
  const int widening = static_cast<int>(msb(divisor)) + 2 * precision;
  Integer quotient;
  Integer remainder;
  divide_qr(abs(dividend.units) << widening, divisor, quotient, remainder);
  const int exponent = dividend.exponent - widening;
  const int dropped = std::max(static_cast<int>(msb(quotient)) + 1 - precision, lowest_exponent - exponent);

  Integer kept = quotient >> dropped;
  const Integer rest = quotient - (kept << dropped);
  const Integer half = Integer(1) << (dropped - 1);
  if (rest > half || (rest == half && (remainder != 0 || bit_test(kept, 0)))) ++kept;
  return dividend.units.sign() * std::ldexp(static_cast<double>(kept.convert_to<std::int64_t>()), exponent + dropped);
}

bool are_finite(const Values& xs, const Values& ys) {
  return std::ranges::all_of(xs, is_finite) && std::ranges::all_of(ys, is_finite);
}

/// The number of pairs times the sum of their products about the means.
Dyadic comoment(const Values& xs, const Values& ys) {
  Dyadic products;
  for (std::size_t at = 0; at < xs.size(); ++at) products += exactly(xs[at]) * exactly(ys[at]);
  Dyadic result = Dyadic{xs.size()} * products;
  result += Dyadic{-1} * total(xs) * total(ys);
  return result;
}

}  // namespace

Value integer_sum(const Values& integers) {
  const Integer sum = total(integers).units;
  if (sum < std::numeric_limits<std::int64_t>::min() || sum > std::numeric_limits<std::int64_t>::max()) return {};
  return Value(sum.convert_to<std::int64_t>());
}

double rounded_sum(const Values& numbers) {
  double unbounded = 0;
  for (const Value& number : numbers) unbounded += is_finite(number) ? 0 : number.real();
  return std::isfinite(unbounded) ? nearest(total(numbers), 1) : unbounded;
}

double rounded_mean(const Values& numbers, int scale) {
  const double sum = rounded_sum(numbers);
  if (std::isinf(sum) && std::ranges::all_of(numbers, is_finite)) return nearest(total(numbers), numbers.size());
  return sum / (static_cast<double>(numbers.size()) * static_cast<double>(ir::power_of_ten(scale)));
}

double rounded_midpoint(const Value& lower, const Value& upper, int scale) {
  if (lower.is_real()) return std::midpoint(lower.real(), upper.real());
  return nearest(total({lower, upper}), Integer(ir::power_of_ten(scale)) * 2);
}

double rounded_deviation(const Values& numbers, int scale) {
  constexpr int reach = 600;
  const double variance = rounded_covariance(numbers, numbers, 2 * scale);
  const int shift = std::isnormal(variance) ? 0 : std::isinf(variance) ? -reach : reach;
  return std::ldexp(std::sqrt(rounded_covariance(numbers, numbers, 2 * scale, 2 * shift)), -shift);
}

double rounded_covariance(const Values& xs, const Values& ys, int scales, int shift) {
  if (!are_finite(xs, ys)) return std::numeric_limits<double>::quiet_NaN();
  Dyadic shared = comoment(xs, ys);
  shared.exponent += shift;
  const Integer count = xs.size();
  return nearest(shared, count * (count - 1) * pow(Integer(10), scales));
}

Value rounded_correlation(const Values& xs, const Values& ys) {
  if (!are_finite(xs, ys)) return Value(std::numeric_limits<double>::quiet_NaN());
  const Dyadic shared = comoment(xs, ys);
  Dyadic square = shared * shared;
  Dyadic spreads = comoment(xs, xs) * comoment(ys, ys);
  if (spreads.units == 0) return {};
  if (square.units == 0) return Value(0.0);
  // Each is brought near 1 by a power of four, whose root is given back afterwards.
  const auto take_fours = [](Dyadic& number) {
    const int fours = (static_cast<int>(msb(number.units)) + number.exponent) / 2;
    number.exponent -= 2 * fours;
    return fours;
  };
  const int shift = take_fours(square) - take_fours(spreads);
  return Value(shared.units.sign() * std::ldexp(std::sqrt(nearest(square, 1) / nearest(spreads, 1)), shift));
}

}  // namespace cleave::reference
