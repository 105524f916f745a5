#include "planner/ir/time_order.hpp"

#include <map>
#include <ranges>
#include <variant>

#include "planner/ir/analysis.hpp"

namespace cleave::ir {
namespace {

std::vector<LeadingColumn> leading_columns_made_by(const Graph& graph, const Node& node) {
  const Operator& op = node.op;
  if (std::holds_alternative<Emit>(op)) return leading_columns_made_by(graph, graph.nodes[node.inputs[0]]);
  if (const auto* sort = std::get_if<Sort>(&op); sort != nullptr && !sort->keys.empty() && !sort->keys[0].descending) {
    return {{sort->keys[0].column}};
  }
  if (const auto* scan = std::get_if<Scan>(&op); scan != nullptr && scan->emits_expiries()) {
    return {{scan->until->expiries->time}};
  }
  const auto* const window = std::get_if<Window>(&op);
  if (window == nullptr) return {};
  // The positions of running totals start with their last pane.
  if (window->since != 0) return {{window->end, window->every}};
  return {{window->start}, {window->end, window->size}};
}

}  // namespace

NodeId order_origin(const Graph& graph, NodeId stream) {
  while (traits_of(graph.nodes[stream].op).order == RowOrder::Kept) stream = graph.nodes[stream].inputs[0];
  return stream;
}

std::vector<LeadingColumn> leading_columns(const Graph& graph, NodeId stream) {
  const NodeId origin = order_origin(graph, stream);
  std::vector<NodeId> steps;
  for (NodeId id = stream; id != origin; id = graph.nodes[id].inputs[0]) steps.push_back(id);

  std::vector<LeadingColumn> leading = leading_columns_made_by(graph, graph.nodes[origin]);
  std::map<VariableId, std::int64_t> offsets;
  for (const auto& [column, offset] : leading) offsets.emplace(column, offset);
  for (const NodeId id : steps | std::views::reverse) {
    const Traits traits = traits_of(graph.nodes[id].op);
    for (const Copy& copy : traits.ports[0].copies) {
      const auto source = offsets.find(copy.from);
      if (source == offsets.end()) continue;
      leading.push_back({copy.to, source->second});
      offsets.emplace(copy.to, source->second);
    }
  }
  const VariableSet present(graph.nodes[stream].columns.begin(), graph.nodes[stream].columns.end());
  std::erase_if(leading, [&](const LeadingColumn& one) { return !present.contains(one.column); });
  return leading;
}

}  // namespace cleave::ir
