#pragma once

#include "runtime/reference/value.hpp"

// Statistics in unbounded integers, rounded once, half to even. The numbers are all integers or all floats.
// With a `scale`, they are the units of decimals.
namespace cleave::reference {

/// Null if it does not fit an i64.
Value integer_sum(const Values& integers);
double rounded_sum(const Values& numbers);
/// The rounded sum over their number, or the rounded quotient itself if only the sum overflows.
double rounded_mean(const Values& numbers, int scale = 0);
double rounded_midpoint(const Value& lower, const Value& upper, int scale);
/// The sample covariance of two or more pairs, times 2^shift. `scales` is the sum of both.
double rounded_covariance(const Values& xs, const Values& ys, int scales = 0, int shift = 0);
/// The root of the variance, which is shifted on the way if it is not a normal double.
double rounded_deviation(const Values& numbers, int scale = 0);
/// The root of the rounded square of the covariance over the rounded product of the variances. Null if that is zero.
Value rounded_correlation(const Values& xs, const Values& ys);

}  // namespace cleave::reference
