#pragma once

#include "runtime/reference/value.hpp"

// Statistics in unbounded integers, rounded once, half to even. The numbers are all integers or all floats.
namespace cleave::reference {

/// Null if it does not fit an i64.
Value integer_sum(const Values& integers);
double rounded_sum(const Values& numbers);
/// The sample variance of two or more.
double rounded_variance(const Values& numbers);

}  // namespace cleave::reference
