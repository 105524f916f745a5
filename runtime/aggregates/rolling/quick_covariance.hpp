#pragma once

#include <cmath>
#include <optional>

#include "runtime/aggregates/error_free.hpp"

namespace cleave::aggregates::rolling {

/// The double nearest to `(count * (products + lost) - xs * ys) / divisor`, if about twice the digits of a double prove
/// which that is. They nearly always do, and cost a small part of what an Exact does. The count and the divisor are
/// whole, and below 2^53. Gives nothing if an argument is NaN.
inline std::optional<double> quick_covariance(Pair<double> xs, Pair<double> ys, Pair<double> products,
                                              Pair<double> lost, double count, double divisor) {
  const auto sum_of = [](double left, double right) {
    return Pair<double>{left + right, Pair<double>::error_of(left + right, left, right)};
  };
  const auto product_of = [](double left, double right) {
    return Pair<double>{left * right, Halves(left).lost_with(Halves(right))};
  };
  xs = sum_of(xs.high, xs.low);
  ys = sum_of(ys.high, ys.low);
  products = sum_of(products.high, products.low);
  const double all_lost = lost.high + lost.low;
  const Pair<double> scaled = product_of(count, products.high);
  const Pair<double> crossed = product_of(xs.high, ys.high);
  const double size = std::fabs(scaled.high) + std::fabs(crossed.high);
  // Between these bounds, whatever underflows is far below the doubt.
  if (!(size > 0x1p-600 && size < 0x1p600)) return std::nullopt;

  const Pair<double> head = sum_of(scaled.high, -crossed.high);
  const double tail =
      head.low + (scaled.low - crossed.low) + count * (products.low + all_lost) - (xs.high * ys.low + xs.low * ys.high);
  const double quotient = head.high / divisor;
  const Pair<double> back = product_of(quotient, divisor);
  const double rest = ((head.high - back.high) - back.low + tail) / divisor;
  // Fewer than 16 roundings lead to `rest`, each of a number below `size * 2^-50 + count * |all_lost|`.
  const double doubt = (size * 0x1p-96 + count * std::fabs(all_lost) * 0x1p-46) / divisor;
  const double least = quotient + (rest - doubt);
  return least == quotient + (rest + doubt) ? std::optional(least) : std::nullopt;
}

}  // namespace cleave::aggregates::rolling
