#include "planner/plan/plan.hpp"

namespace cleave::plan {
namespace {

using ir::Reducer;
using ir::Scalar;
using ir::Type;

/// A float sum travels as two doubles for each element, and a text with the remainder that they cannot hold exactly. An
/// integer sum travels as the two halves of 128 bits.
std::vector<Type> exact_sums(Scalar summed, const std::vector<std::int64_t>& shape) {
  if (is_float(summed)) return {{Scalar::F64, shape}, {Scalar::F64, shape}, {Scalar::Str}};
  return {{Scalar::I64, shape}, {Scalar::I64, shape}};
}

std::vector<Type> counted(std::vector<Type> types) {
  types.push_back({Scalar::I64});
  return types;
}

}  // namespace

std::vector<Type> partial_types(const Aggregate& aggregate) {
  const auto& arguments = aggregate.argument_types;
  switch (aggregate.reducer) {
    case Reducer::Count:
    case Reducer::CountIf: return counted({});
    case Reducer::Sum:
    case Reducer::Bins: return exact_sums(arguments.back().scalar, aggregate.result.shape);
    case Reducer::Mean: return counted(exact_sums(arguments.back().scalar, aggregate.result.shape));
    // For each element, the sum of the values, and that of their squares in two parts.
    case Reducer::Variance:
    case Reducer::Deviation:
      return counted(exact_sums(Scalar::F64, {3 * static_cast<std::int64_t>(aggregate.result.elements())}));
    // The sums of x and y, and then in two parts each those of x * y, x * x and y * y.
    case Reducer::Covariance: return counted(exact_sums(Scalar::F64, {4}));
    case Reducer::Correlation: return counted(exact_sums(Scalar::F64, {8}));
    // The encoded values, end to end.
    case Reducer::CountDistinct:
    case Reducer::Median:
    case Reducer::Concat:
    case Reducer::SortedConcat:
    case Reducer::Quantile: return {{Scalar::Str}};
    case Reducer::Min:
    case Reducer::Max:
      if (arguments.front().scalar != Scalar::Str) return {aggregate.result};
      break;
    case Reducer::MinBy:
    case Reducer::MaxBy:
    case Reducer::First:
    case Reducer::Last: break;
  }
  // The encoded rank and value of the best row so far.
  return {{Scalar::Str, {}, true}};
}

}  // namespace cleave::plan
