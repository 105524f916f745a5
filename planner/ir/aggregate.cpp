#include "planner/ir/aggregate.hpp"

#include <algorithm>

namespace cleave::ir {

Columns arguments_of(const std::vector<Aggregate>& aggregates) {
  Columns arguments;
  for (const Aggregate& aggregate : aggregates) arguments = std::move(arguments) + aggregate.arguments;
  return arguments;
}

Columns results_of(const std::vector<Aggregate>& aggregates) {
  Columns results(aggregates.size());
  std::ranges::transform(aggregates, results.begin(), &Aggregate::result);
  return results;
}

bool needs_order(const std::vector<Aggregate>& aggregates) {
  return std::ranges::any_of(aggregates, [](const Aggregate& aggregate) { return needs_order(aggregate.reducer); });
}

}  // namespace cleave::ir
