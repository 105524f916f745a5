#include "runtime/aggregates/changes/retractable.hpp"

#include <algorithm>

#include "planner/ir/error.hpp"
#include "runtime/aggregates/rolling/slider.hpp"

namespace cleave::aggregates {

std::unique_ptr<Retractable> make_retractable(const plan::Aggregate& aggregate) {
  const auto takes = [&](auto test) { return std::ranges::any_of(aggregate.argument_types, test); };
  const bool takes_texts = takes([](const columns::Type& type) { return type.scalar == columns::Scalar::Str; });
  using enum ir::Reducer;
  switch (aggregate.reducer) {
    case Count:
    case CountIf: return rolling::slide_count(aggregate);
    case Sum:
    case Mean:
    case Bins: return rolling::slide_sum(aggregate);
    case Variance:
    case Deviation:
    case Covariance:
    case Correlation: return rolling::slide_moments(aggregate);
    case Min:
    case Max: return takes_texts ? retract_ranks(aggregate) : retract_picks(aggregate);
    case MinBy:
    case MaxBy:
      return takes_texts || takes(&columns::Type::is_array) ? retract_ranks(aggregate) : retract_picks(aggregate);
    case Quantile:
    case Median:
    case CountDistinct:
    case SortedConcat: return retract_ranks(aggregate);
    case First:
    case Last:
    case Concat: break;
  }
  throw InternalError("a group of changes has an aggregate that needs order");
}

}  // namespace cleave::aggregates
