#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "planner/ir/traits.hpp"

namespace cleave::ir {

/// No aggregate faults. `Sum` and `Bins` of integers are optional, and null on overflow; see Op::Require.
enum class Reducer : std::uint8_t {
  Count,  ///< Rows, or with an argument its values.
  CountIf,
  CountDistinct,  ///< Different as keys are.
  Sum,            ///< i64 or f64, of any number type. NaN if a value is, or if both infinities are there.
  Mean,           ///< f64: the exact sum rounded to f64, over f64(the number of values).
  Variance,       ///< f64?. NaN if a value is not finite.
  Min,
  Max,
  MinBy,  ///< The value, then the key.
  MaxBy,
  Quantile,
  First,
  Last,
  Bins,         ///< An i64 index that is in range, then the value. A row with a null in either is skipped.
  Deviation,    ///< The root of Variance, as if an f64 had room for any exponent.
  Median,       ///< f64?: the mean of the two middle values, which are one if the count is odd.
  Covariance,   ///< f64?, of the rows that have both values. NaN if one of them is not finite.
  Correlation,  ///< The same. It is null also if either argument never varies.
  Concat,       ///< The texts in the order of their rows, with the separator between them.
  SortedConcat,
};

/// Whether its accumulator is a list of the values themselves.
constexpr bool keeps_every_value(Reducer reducer) {
  return reducer == Reducer::Quantile || reducer == Reducer::CountDistinct || reducer == Reducer::Median ||
         reducer == Reducer::Concat || reducer == Reducer::SortedConcat;
}

constexpr bool needs_order(Reducer reducer) {
  return reducer == Reducer::First || reducer == Reducer::Last || reducer == Reducer::Concat;
}

struct Aggregate {
  Reducer reducer = Reducer::Count;
  Columns arguments;
  VariableId result{};
  double fraction = 0;      ///< Of Quantile.
  std::string separator{};  ///< Of Concat and SortedConcat.
  std::string column{};     ///< The first column whose value has it, by which a changed program finds its state.
};

Columns arguments_of(const std::vector<Aggregate>& aggregates);
Columns results_of(const std::vector<Aggregate>& aggregates);
bool needs_order(const std::vector<Aggregate>& aggregates);

}  // namespace cleave::ir
