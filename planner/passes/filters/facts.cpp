#include "planner/passes/filters/facts.hpp"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <variant>

#include "planner/kernels/analysis/queries.hpp"
#include "planner/passes/filters/predicates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// No question looks further back, so that a long pipeline is not planned in quadratic time.
constexpr std::size_t farthest_node = 32;

}  // namespace

bool is_unique_by(const Graph& graph, NodeId stream, const Columns& columns) {
  VariableSet known(columns.begin(), columns.end());
  for (std::size_t distance = 0; distance < farthest_node; ++distance) {
    const Node& node = graph.nodes[stream];
    const Traits traits = traits_of(node.op);
    if (traits.unique != Unique::AsInput) {
      const auto is_known = [&](VariableId column) { return known.contains(column); };
      return (traits.unique == Unique::Key && std::ranges::all_of(traits.ports[0].key, is_known)) ||
             (traits.unique == Unique::Bound && std::ranges::all_of(traits.binds, is_known));
    }
    for (const Copy& copy : traits.ports[0].copies | std::views::reverse) {
      if (known.contains(copy.to)) known.insert(copy.from);
    }
    stream = node.inputs[0];
  }
  return false;
}

bool has_one_row(const Graph& graph, NodeId stream) {
  const auto filters = [](const RowStep& step) { return std::holds_alternative<Filter>(step); };
  for (std::size_t distance = 0; distance < farthest_node; ++distance) {
    const Node& node = graph.nodes[stream];
    if (const auto* const group = std::get_if<Group>(&node.op)) return group->keys.empty();
    const auto* const map = std::get_if<Map>(&node.op);
    if (map == nullptr || std::ranges::any_of(map->steps, filters)) break;
    stream = node.inputs[0];
  }
  return false;
}

std::vector<Expr> conditions_met(const Graph& graph, NodeId stream, const VariableSet& columns) {
  std::vector<Expr> found;
  const auto consider = [&](const Expr& condition) {
    if (!is_movable(condition) || has_part(condition, [](const Expression& part) { return part.op == Op::Self; }))
      return;
    const VariableSet reads = kernels::free_variables(condition);
    if (!reads.empty() && std::ranges::includes(columns, reads)) found.push_back(condition);
  };
  // A column that is passed on keeps its variable, so it is enough to follow the first inputs.
  for (std::size_t distance = 0; distance < farthest_node && !graph.nodes[stream].inputs.empty(); ++distance) {
    const Node& node = graph.nodes[stream];
    if (const auto* const map = std::get_if<Map>(&node.op)) {
      for (const RowStep& step : map->steps) {
        if (std::holds_alternative<Filter>(step)) std::ranges::for_each(conjuncts_of(expression_of(step)), consider);
      }
    } else if (traits_of(node.op).passes == Passes::None) {
      break;
    }
    stream = node.inputs[0];
  }
  return found;
}

}  // namespace cleave::passes
