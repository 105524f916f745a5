#pragma once

#include <cmath>
#include <limits>
#include <optional>

#include "runtime/aggregates/error_free.hpp"

// The results of Exact, where about twice the digits of a double prove what they are. They nearly always do, and cost a
// small part of what an Exact does.
namespace cleave::aggregates {

/// A number that is well within `doubt` of `head + tail`. Nothing is known of it if one of them is NaN.
struct Estimate {
  double head = std::numeric_limits<double>::quiet_NaN();
  double tail = 0;
  double doubt = 0;

  [[nodiscard]] std::optional<double> nearest() const {
    const double least = head + (tail - doubt);
    return least == head + (tail + doubt) ? std::optional(least) : std::nullopt;
  }
};

inline Pair<double> sum_as_pair(double left, double right) {
  return {left + right, Pair<double>::error_of(left + right, left, right)};
}

inline Pair<double> product_as_pair(double left, double right) {
  return {left * right, Halves(left).lost_with(Halves(right))};
}

/// `count * (products + lost) - xs * ys`. The count is whole, and below 2^53.
inline Estimate quick_comoment(Pair<double> xs, Pair<double> ys, Pair<double> products, Pair<double> lost,
                               double count) {
  xs = sum_as_pair(xs.high, xs.low);
  ys = sum_as_pair(ys.high, ys.low);
  products = sum_as_pair(products.high, products.low);
  const double all_lost = lost.high + lost.low;
  const Pair<double> scaled = product_as_pair(count, products.high);
  const Pair<double> crossed = product_as_pair(xs.high, ys.high);
  const double size = std::fabs(scaled.high) + std::fabs(crossed.high);
  // Between these bounds, whatever underflows is far below the doubt.
  if (!(size > 0x1p-600 && size < 0x1p600)) return {};

  const Pair<double> head = sum_as_pair(scaled.high, -crossed.high);
  const double tail =
      head.low + (scaled.low - crossed.low) + count * (products.low + all_lost) - (xs.high * ys.low + xs.low * ys.high);
  // Here and in `quick_quotient` there are fewer than 16 roundings, each of a number below
  // `size * 2^-50 + count * |all_lost|`.
  return {head.high, tail, size * 0x1p-96 + count * std::fabs(all_lost) * 0x1p-46};
}

/// The double nearest to a comoment over a whole number below 2^53.
inline std::optional<double> quick_quotient(Estimate comoment, double divisor) {
  const double quotient = comoment.head / divisor;
  const Pair<double> back = product_as_pair(quotient, divisor);
  const double rest = ((comoment.head - back.high) - back.low + comoment.tail) / divisor;
  return Estimate{quotient, rest, comoment.doubt / divisor}.nearest();
}

/// The double nearest to the product of two comoments, if it is between 2^-500 and 2^500.
inline std::optional<double> quick_product(Estimate left, Estimate right) {
  const Pair<double> one = sum_as_pair(left.head, left.tail);
  const Pair<double> other = sum_as_pair(right.head, right.tail);
  const Pair<double> product = product_as_pair(one.high, other.high);
  const double size = std::fabs(product.high);
  if (!(size > 0x1p-500 && size < 0x1p500)) return std::nullopt;
  const double doubt = std::fabs(one.high) * right.doubt + std::fabs(other.high) * left.doubt +
                       left.doubt * right.doubt + size * 0x1p-100;
  return Estimate{product.high, product.low + (one.high * other.low + one.low * other.high), doubt}.nearest();
}

/// As `Exact::correlation`.
inline std::optional<double> quick_correlation(Estimate xy, Estimate xx, Estimate yy) {
  const std::optional<double> square = quick_product(xy, xy);
  const std::optional<double> spreads = quick_product(xx, yy);
  if (!square || !spreads) return std::nullopt;
  return std::copysign(std::sqrt(*square / *spreads), xy.head + xy.tail);
}

}  // namespace cleave::aggregates
