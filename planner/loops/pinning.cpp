#include "planner/loops/pinning.hpp"

#include <algorithm>
#include <utility>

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

/// The innermost loop whose counter it reads. A loop comes after those around it, so that is the highest.
LoopId counted_loop(const Expr& expression) {
  LoopId loop;
  walk(expression, [&](const Expression& part) {
    if (part.op == Op::Counter) loop = std::max(loop, LoopId(part.callee));
  });
  return loop;
}

/// Keeps the rows only if the loop is going to have a round.
Filter if_it_has_rounds(const Loop& loop) {
  const Expr less = make({.op = Op::Less, .type = {Scalar::Bool}, .operands = {loop.begin, loop.end}});
  return {make({.op = Op::Try, .type = {Scalar::Bool, {}, true}, .operands = {less}})};
}

/// The innermost loop whose rounds may change a node's rows.
LoopId varying_loop(const Graph& graph, const Node& node) {
  if (std::visit([]<class Kind>(const Kind&) { return is_one_of<Kind, Carry, Next, Leave, Repeat>; }, node.op)) {
    return node.loop;
  }
  LoopId loop;
  for (const NodeId input : node.inputs) loop = std::max(loop, graph.nodes[input].loop);
  for (const Expr& expression : expressions_of(node.op)) loop = std::max(loop, counted_loop(expression));
  return loop;
}

/// Moves a node outward. Returns the steps that its inputs must then pass, so that it stops no run on behalf of a loop
/// that has no round.
Map hoist(const Graph& graph, Node& node) {
  Map guard;
  const bool may_stop = may_stop_the_run(node.op);
  for (LoopId varying = varying_loop(graph, node); node.loop != varying; node.loop = graph.loops[*node.loop].parent) {
    const Loop& loop = graph.loops[*node.loop];
    if (!may_stop || has_rounds(loop)) continue;
    if (node.inputs.empty()) break;
    guard.steps.emplace_back(if_it_has_rounds(loop));
    varying = std::max(varying, counted_loop(expression_of(guard.steps.back())));
  }
  return guard;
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
  std::vector<NodeId> placed;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const LoopId written = node.loop;
    for (NodeId& input : node.inputs) {
      input = placed[input];
      note_pinned(graph, graph.nodes[input], reading_loop(graph, node));
    }
    const Map guard = written ? hoist(graph, node) : Map();
    for (std::size_t port = 0; !guard.steps.empty() && port < node.inputs.size(); ++port) {
      const Node& input = graph.nodes[node.inputs[port]];
      Node guarded{guard, {node.inputs[port]}, input.columns, input.ordered, input.location, node.place};
      guarded.loop = node.loop;
      node.inputs[port] = graph.nodes.size();
      graph.nodes.push_back(std::move(guarded));
    }
    note_pinned(graph, node, written);
    placed.push_back(graph.nodes.size());
    graph.nodes.push_back(std::move(node));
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
