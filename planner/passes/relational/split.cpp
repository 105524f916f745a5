#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

std::size_t step_weight(const RowStep& step) {
  // A step may load and store a column, which costs the compiler more than an operation does.
  std::size_t weight = 8;
  walk(expression_of(step), [&](const Expression& /*part*/) { ++weight; });
  return weight;
}

/// Moves the node's leading steps into new Maps before it, until the rest weigh no more than `heaviest_run`.
void peel(Graph& graph, Node& node) {
  std::vector<RowStep> piece;
  std::size_t weight = 0;
  const Columns shown = std::get<Map>(node.op).shown;
  for (RowStep& step : std::exchange(std::get<Map>(node.op).steps, {})) {
    const std::size_t own = step_weight(step);
    if (!piece.empty() && weight + own > heaviest_run) {
      const Columns bound = effects_of(piece).binds;
      Node& front =
          graph.nodes[insert_before(graph, node, 0, Map{.steps = std::exchange(piece, {}), .shown = shown}, node.loop)];
      front.columns = std::move(front.columns) + bound;
      front.name = node.name;
      weight = 0;
    }
    weight += own;
    piece.push_back(std::move(step));
  }
  node.op = Map{.steps = std::move(piece), .shown = shown};
}

}  // namespace

std::size_t weight_of(const Map& map) {
  std::size_t weight = 0;
  for (const RowStep& step : map.steps) weight += step_weight(step);
  return weight;
}

Graph split_heavy_maps(Graph graph) {
  rewrite_nodes(graph, [&](NodeId /*id*/, Node node) {
    if (std::holds_alternative<Map>(node.op)) peel(graph, node);
    return append(graph, std::move(node));
  });
  return graph;
}

}  // namespace cleave::passes
