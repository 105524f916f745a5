#include "planner/plan/action_for.hpp"

namespace cleave::plan {

std::vector<Aggregate> aggregates_for(const std::vector<ir::Aggregate>& aggregates, const ir::Graph& graph,
                                      const ir::Columns& columns) {
  const std::vector<std::size_t> indices = ir::indices_in(columns, ir::arguments_of(aggregates));
  auto index = indices.begin();
  std::vector<Aggregate> lowered;
  lowered.reserve(aggregates.size());
  for (const ir::Aggregate& aggregate : aggregates) {
    lowered.push_back({aggregate.reducer,
                       {},
                       {},
                       graph[aggregate.result].type,
                       aggregate.fraction,
                       aggregate.separator,
                       aggregate.column});
    for (const ir::VariableId argument : aggregate.arguments) {
      lowered.back().arguments.push_back(*index++);
      lowered.back().argument_types.push_back(graph[argument].type);
    }
  }
  return lowered;
}

}  // namespace cleave::plan
