#include "planner/loops/pinning.hpp"

#include <algorithm>

#include "planner/graph/analysis.hpp"

namespace cleave::loops {
namespace {

using namespace graph;

bool has_rounds(const Loop& loop) {
  return loop.begin->op == Op::Constant && loop.end->op == Op::Constant && loop.begin->constant < loop.end->constant;
}

std::vector<Expr> expressions_of(const Operator& op) {
  std::vector<Expr> found;
  if (const auto* range = std::get_if<Range>(&op)) found = {range->begin, range->end};
  if (const auto* map = std::get_if<Map>(&op)) {
    for (const RowStep& step : map->steps) found.push_back(expression_of(step));
  }
  if (const auto* scan = std::get_if<Scan>(&op)) {
    for (const Scan::State& state : scan->states) found.push_back(state.first);
    for (const Define& step : scan->steps) found.push_back(step.value);
  }
  return found;
}

/// False is a proof.
bool may_stop_the_run(const Operator& op) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (is_one_of<Kind, Range, Map, Scan>) {
          return std::ranges::any_of(expressions_of(op), [](const Expr& one) { return may_fault(one); });
        } else if constexpr (std::is_same_v<Kind, Explode>) {
          return kind.pieces == Pieces::Split;
        } else {
          return !is_one_of<Kind, Number, Take, Group, Window, Join, Without, Union, Distinct, Sort, Exchange>;
        }
      },
      op);
}

/// The innermost loop whose rounds may change a node's rows. A loop comes after those around it, so that is the
/// highest.
LoopId varying_loop(const Graph& graph, const Node& node) {
  if (std::visit([]<class Kind>(const Kind&) { return is_one_of<Kind, Carry, Next, Leave, Repeat>; }, node.op)) {
    return node.loop;
  }
  LoopId loop;
  for (const NodeId input : node.inputs) loop = std::max(loop, graph.nodes[input].loop);
  for (const Expr& expression : expressions_of(node.op)) {
    walk(expression, [&](const Expression& part) {
      if (part.op == Op::Counter) loop = std::max(loop, LoopId(part.callee));
    });
  }
  return loop;
}

/// Lists a stream as pinned in each loop from `inside` out to the one that it is in.
void note_pinned(Graph& graph, const Node& stream, LoopId inside) {
  for (LoopId loop = inside; !stream.name.empty() && loop > stream.loop; loop = graph.loops[*loop].parent) {
    std::vector<std::string>& pinned = graph.loops[*loop].pinned;
    if (std::ranges::count(pinned, stream.name) == 0) pinned.push_back(stream.name);
  }
}

bool keeps_rows(const Graph& graph, const Node& reader, std::size_t port) {
  if (std::holds_alternative<Join>(reader.op)) return port == 1 || graph.nodes[reader.inputs[1]].loop == reader.loop;
  return port == 1 && (std::holds_alternative<Lookup>(reader.op) || std::holds_alternative<Without>(reader.op));
}

}  // namespace

Graph hoist_invariants(Graph graph) {
  for (Node& node : graph.nodes) {
    if (!node.loop) continue;
    const LoopId written = node.loop;
    for (const NodeId input : node.inputs) note_pinned(graph, graph.nodes[input], reading_loop(graph, node));
    const LoopId varying = varying_loop(graph, node);
    const bool may_stop = may_stop_the_run(node.op);
    while (node.loop != varying && (!may_stop || has_rounds(graph.loops[*node.loop]))) {
      node.loop = graph.loops[*node.loop].parent;
    }
    note_pinned(graph, node, written);
  }
  return graph;
}

Graph add_pins(Graph graph, bool keep_indexes) {
  std::vector<Node> nodes;
  std::vector<NodeId> placed;
  for (const Node& original : graph.nodes) {
    Node node = original;
    const LoopId loop = reading_loop(graph, node);
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      NodeId& input = node.inputs[port];
      input = placed[input];
      if (nodes[input].loop >= loop) continue;
      Node pin = nodes[input];
      pin.op = Pin{keep_indexes && keeps_rows(graph, original, port)};
      pin.inputs = {input};
      pin.loop = loop;
      pin.place = node.place;
      input = nodes.size();
      nodes.push_back(std::move(pin));
    }
    placed.push_back(nodes.size());
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
  return graph;
}

LoopId outermost_entered(const Graph& graph, LoopId outside, LoopId inside) {
  while (graph.loops[*inside].parent != outside) inside = graph.loops[*inside].parent;
  return inside;
}

}  // namespace cleave::loops
