#include <utility>

#include "planner/graph/analysis.hpp"
#include "planner/shard/passes.hpp"

namespace cleave::shard {
namespace {

using namespace graph;

std::size_t step_weight(const RowStep& step) {
  // A step may load and store a column, which costs the compiler more than an operation does.
  std::size_t weight = 8;
  walk(expression_of(step), [&](const Expression& /*part*/) { ++weight; });
  return weight;
}

/// Appends Maps for the node's leading steps, until what it has left is light enough.
void peel(Node& node, std::vector<Node>& nodes) {
  std::vector<RowStep> piece;
  std::size_t weight = 0;
  for (RowStep& step : std::exchange(std::get<Map>(node.op).steps, {})) {
    const std::size_t own = step_weight(step);
    if (!piece.empty() && weight + own > heaviest_run) {
      Node front = node;
      front.op = Map{std::exchange(piece, {})};
      front.columns = nodes[node.inputs[0]].columns;
      const Columns bound = binds(front.op);
      front.columns.insert(front.columns.end(), bound.begin(), bound.end());
      node.inputs = {nodes.size()};
      nodes.push_back(std::move(front));
      weight = 0;
    }
    weight += own;
    piece.push_back(std::move(step));
  }
  node.op = Map{std::move(piece)};
}

}  // namespace

std::size_t weight_of(const Map& map) {
  std::size_t weight = 0;
  for (const RowStep& step : map.steps) weight += step_weight(step);
  return weight;
}

Graph split_heavy_maps(Graph graph) {
  std::vector<NodeId> moved;
  moved.reserve(graph.nodes.size());
  for (Node& node : std::exchange(graph.nodes, {})) {
    for (NodeId& input : node.inputs) input = moved[input];
    if (std::holds_alternative<Map>(node.op)) peel(node, graph.nodes);
    moved.push_back(graph.nodes.size());
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

}  // namespace cleave::shard
