#include "planner/passes/joins/stakes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/filters/predicates.hpp"
#include "planner/passes/sharding/sizes.hpp"

namespace cleave::passes {

using namespace ir;

bool has_joins_worth_planning(const Graph& graph, const Statistics& statistics) {
  constexpr double least_rows = 10'000;
  const auto is_join = [](const Node& node) { return std::holds_alternative<Join>(node.op); };
  if (std::ranges::none_of(graph.nodes, is_join)) return false;
  const std::vector<double> rows = estimate_rows(graph, statistics.input_bytes);
  for (NodeId id = 0; id < rows.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (rows[id] >= least_rows && (node.inputs.empty() || std::holds_alternative<Explode>(node.op))) return true;
  }
  // A small Parquet file may hold many rows.
  return std::ranges::any_of(statistics.samples, [&](const auto& input) { return input.second->rows() >= least_rows; });
}

bool has_only_movable_steps(const Node& node) {
  const auto* const map = std::get_if<Map>(&node.op);
  return map != nullptr &&
         std::ranges::all_of(map->steps, [](const RowStep& step) { return is_movable(expression_of(step)); });
}

NodeId append_like(Graph& graph, const Node& model, Operator op, std::vector<NodeId> inputs, Columns columns) {
  Node node{.op = std::move(op),
            .inputs = std::move(inputs),
            .columns = std::move(columns),
            .location = model.location,
            .span = model.span};
  node.ordered = has_order(graph, node, traits_of(node.op).order);
  return append(graph, std::move(node));
}

std::string name_of_stream(const Graph& graph, NodeId stream) {
  const Node* node = &graph.nodes[stream];
  while (node->name.empty() && !node->inputs.empty()) node = &graph.nodes[node->inputs[0]];
  return node->name.empty() ? traits_of(node->op).keyword : node->name;
}

std::string round_count(double count) {
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(std::max(count, 1.0))) - 1));
  return fmt::format("{:.0f}", std::max(1.0, std::round(count / unit) * unit));
}

}  // namespace cleave::passes
