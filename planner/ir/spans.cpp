#include "planner/ir/spans.hpp"

#include <algorithm>
#include <variant>

namespace cleave::ir {

std::optional<NodeId> span_rows_of(const Graph& graph, LoopId loop) {
  if (!loop || graph.loops[*loop].every == 0) return std::nullopt;
  const auto found = std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return node.loop == loop && std::holds_alternative<SpanRows>(node.op); });
  return found == graph.nodes.end() ? std::nullopt : std::optional<NodeId>(found - graph.nodes.begin());
}

std::optional<NodeId> span_rows_behind(const Graph& graph, const Node& node) {
  if (!std::holds_alternative<Emit>(node.op) && !std::holds_alternative<Leave>(node.op)) return std::nullopt;
  return span_rows_of(graph, graph.nodes[node.inputs[0]].loop);
}

std::optional<VariableId> watermarked_counter(const Graph& graph, const Node& node) {
  if (!std::holds_alternative<Emit>(node.op)) return std::nullopt;
  const std::optional<NodeId> spans = span_rows_behind(graph, node);
  if (!spans || !graph.nodes[*spans].streams) return std::nullopt;
  const VariableId counter = std::get<Sort>(graph.nodes[node.inputs[0]].op).keys[0].column;
  return std::ranges::count(node.columns, counter) != 0 ? std::optional(counter) : std::nullopt;
}

}  // namespace cleave::ir
