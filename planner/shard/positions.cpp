#include "planner/shard/positions.hpp"

#include <algorithm>

#include "planner/graph/analysis.hpp"

namespace cleave::shard {

using namespace graph;

bool uses_order(const Operator& op, std::size_t port) {
  const auto is_positional = [](const Aggregate& aggregate) {
    return aggregate.reducer == Reducer::First || aggregate.reducer == Reducer::Last;
  };
  return std::visit(
      Overloaded{
          [](const Map& map) {
            return std::ranges::any_of(map.steps, [](const RowStep& one) { return may_fault(one); });
          },
          [](const Explode& explode) { return explode.pieces == Pieces::Split; },
          [&](const Group& group) { return std::ranges::any_of(group.aggregates, is_positional); },
          [&](const Window& window) { return std::ranges::any_of(window.group.aggregates, is_positional); },
          [](const Quorum& quorum) { return quorum.of.has_value(); },
          [&](const Lookup& lookup) { return port == 1 || lookup.unmatched == Unmatched::Fail; },
          [](const Join&) { return false; },
          [](const Without&) { return false; },
          [](const Union&) { return false; },
          [](const Distinct&) { return false; },
          [](const Exchange&) { return false; },
          [](const Carry&) { return false; },
          [](const Next&) { return false; },
          [](const Repeat&) { return false; },
          [](const Pin&) { return false; },
          [](const auto&) { return true; },
      },
      op);
}

bool keeps_order(const Operator& op) {
  return std::visit(
      []<class Kind>(const Kind&) {
        return is_one_of<Kind, Map, Scan, Number, Take, Explode, Lookup, Without, Exchange, Pin, Write>;
      },
      op);
}

std::vector<bool> find_positioned(const Graph& graph) {
  std::vector<bool> positioned(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (std::holds_alternative<Write>(node.op)) positioned[id] = graph.nodes[node.inputs[0]].ordered;
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const bool passes_on = port == 0 && positioned[id] && keeps_order(node.op);
      const NodeId input = node.inputs[port];
      if (graph.nodes[input].ordered && (passes_on || uses_order(node.op, port))) positioned[input] = true;
    }
  }
  return positioned;
}

std::vector<bool> find_watermarked(const Graph& graph) {
  std::vector<bool> watermarked(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    const auto* window = std::get_if<Window>(&node.op);
    const auto* sort = std::get_if<Sort>(&node.op);
    if (window != nullptr || sort != nullptr) watermarked[id] = window != nullptr ? window->streams : sort->streams;
    if (!watermarked[id] || node.inputs.empty()) continue;
    watermarked[node.inputs[0]] = true;
    if (std::holds_alternative<Union>(node.op)) watermarked[node.inputs[1]] = true;
  }
  return watermarked;
}

}  // namespace cleave::shard
