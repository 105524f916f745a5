#include "planner/passes/relational/failing_rows.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "planner/passes/loops/pinning.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// The overflow of a total is no fault of one row.
bool has_skippable_fault(const Expr& value) {
  const auto is_skippable = [](const Expression& part) { return part.op != Op::Require && faults_itself(part); };
  return may_fault(value) && has_part(value, is_skippable);
}

/// Moves each node that stands among those of a loop, but is outside it, to just before that loop.
void keep_loops_together(Graph& graph) {
  const std::size_t count = graph.nodes.size();
  std::vector<NodeId> firsts(graph.loops.size(), count);
  std::vector<NodeId> lasts(graph.loops.size());
  for (NodeId id = 0; id < count; ++id) {
    for (LoopId loop = graph.nodes[id].loop; loop; loop = graph.loops[*loop].parent) {
      firsts[*loop] = std::min(firsts[*loop], id);
      lasts[*loop] = id;
    }
  }
  std::vector<NodeId> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::vector<NodeId> places = order;
  for (std::size_t loop = 0; loop < graph.loops.size(); ++loop) {
    for (NodeId id = firsts[loop]; id < lasts[loop]; ++id) {
      if (graph.nodes[id].loop == graph.loops[loop].parent) places[id] = firsts[loop];
    }
  }
  std::ranges::sort(order, {}, [&](NodeId id) { return std::tuple(places[id], places[id] == id, id); });
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (const NodeId id : order) {
    for (NodeId& input : nodes[id].inputs) input = places[input];
    places[id] = graph.nodes.size();
    graph.nodes.push_back(std::move(nodes[id]));
  }
}

}  // namespace

bool may_skip(const Graph& graph, const Node& node) {
  if (graph.failing_rows == FailingRows::Stop) return false;
  const auto step_may_skip = [](const RowStep& step) { return has_skippable_fault(expression_of(step)); };
  return std::visit(Overloaded{[&](const Map& map) { return std::ranges::any_of(map.steps, step_may_skip); },
                               [](const Scan& scan) {
                                 return std::ranges::any_of(scan.steps, has_skippable_fault, &Define::value) ||
                                        std::ranges::any_of(scan.states, has_skippable_fault, &ScanState::first);
                               },
                               [](const Explode& explode) { return explode.traits().may_fail; },
                               [](const auto& /*other*/) { return false; }},
                    node.op);
}

Graph skip_failing_rows(Graph graph, FailingRows failing_rows) {
  graph.failing_rows = failing_rows;
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) { return node.loop && may_skip(graph, node); })) {
    return graph;
  }
  // From here on, no pass moves such a node out of a loop.
  graph.failing_rows = FailingRows::Stop;
  graph = hoist_invariants(std::move(graph));
  keep_loops_together(graph);
  graph.failing_rows = failing_rows;
  return graph;
}

Graph show_failing_rows(Graph graph) {
  if (graph.failing_rows != FailingRows::List) return graph;
  for (Node& node : graph.nodes) {
    if (!may_skip(graph, node)) continue;
    const auto show = [&]<class Kind>(Kind& op) {
      if constexpr (is_one_of<Kind, Map, Scan, Explode>) op.shown = graph.nodes[node.inputs[0]].columns;
    };
    std::visit(show, node.op);
  }
  return graph;
}

}  // namespace cleave::passes
