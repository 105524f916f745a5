#include "planner/passes/loops/pinning.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/ir/table_of.hpp"
#include "planner/passes/relational/failing_rows.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// True is a proof that the loop runs at least one round.
bool has_rounds(const Loop& loop) {
  return loop.every == 0 && loop.begin->op == Op::Constant && loop.end->op == Op::Constant &&
         loop.begin->constant < loop.end->constant;
}

/// The innermost loop whose counter the expression reads. An inner loop has a higher id than the loops around it.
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
LoopId varying_loop(const Graph& graph, Node& node) {
  if (std::visit([]<class Kind>(const Kind&) { return is_one_of<Kind, Carry, SpanRows, Next, Leave, Repeat, Emit>; },
                 node.op)) {
    return node.loop;
  }
  LoopId loop;
  for (const NodeId input : node.inputs) loop = std::max(loop, graph.nodes[input].loop);
  for (const Expr* expression : expressions_of(node.op)) loop = std::max(loop, counted_loop(*expression));
  return loop;
}

/// Moves a node out of the loops in which it is invariant. Returns the filters to put on its inputs, so that it cannot
/// fail the run when one of those loops has no round, and so would never have run it.
Map hoist(const Graph& graph, Node& node) {
  Map guard;
  const bool may_stop = traits_of(node.op).may_fail;
  for (LoopId varying = varying_loop(graph, node); node.loop != varying; node.loop = graph.loops[*node.loop].parent) {
    const Loop& loop = graph.loops[*node.loop];
    if (!may_stop || has_rounds(loop)) continue;
    if (node.inputs.empty() || loop.every != 0) break;
    guard.steps.emplace_back(if_it_has_rounds(loop));
    varying = std::max(varying, counted_loop(expression_of(guard.steps.back())));
  }
  return guard;
}

/// Lists a named stream as pinned in `inside`, and in each loop around that which the stream is outside of.
void note_pinned(Graph& graph, const Node& stream, LoopId inside) {
  for (LoopId loop = inside; !stream.name.empty() && loop > stream.loop; loop = graph.loops[*loop].parent) {
    std::vector<std::string>& pinned = graph.loops[*loop].pinned;
    if (std::ranges::count(pinned, stream.name) == 0) pinned.push_back(stream.name);
  }
}

/// Whether the reader builds a hash index of this input. That is its right side, but a `join` whose right side changes
/// from round to round indexes the left.
bool keeps_rows(const Traits& reader, std::size_t port, bool right_changes) {
  if (reader.ports[port].distribution != Distribution::Matched) return false;
  return port == 1 || (reader.ports[1].blocking != Blocking::Yes && right_changes);
}

}  // namespace

Graph hoist_invariants(Graph graph) {
  rewrite_nodes(graph, [&](NodeId /*id*/, Node node) {
    const LoopId written = node.loop;
    for (const NodeId input : node.inputs) note_pinned(graph, graph.nodes[input], reading_loop(graph, node));
    const Map guard = written && !may_skip(graph, node) ? hoist(graph, node) : Map();
    for (std::size_t port = 0; !guard.steps.empty() && port < node.inputs.size(); ++port) {
      graph.nodes[insert_before(graph, node, port, guard, node.loop)].name.clear();
    }
    note_pinned(graph, node, written);
    return append(graph, std::move(node));
  });
  return graph;
}

Graph add_pins(Graph graph, bool keep_indexes) {
  rewrite_nodes(graph, [&](NodeId /*id*/, Node node) {
    const LoopId loop = reading_loop(graph, node);
    const auto enters = [&](std::size_t port) { return graph.nodes[node.inputs[port]].loop < loop; };
    const bool right_changes = node.inputs.size() == 2 && !enters(1);
    const bool indexes = keep_indexes && node.inputs.size() == 2 && !table_of(graph, node.inputs[1]);
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      if (!enters(port)) continue;
      insert_before(graph, node, port, Pin{indexes && keeps_rows(traits_of(node.op), port, right_changes)}, loop);
    }
    return append(graph, std::move(node));
  });
  return graph;
}

LoopId outermost_entered(const Graph& graph, LoopId outside, LoopId inside) {
  while (graph.loops[*inside].parent != outside) inside = graph.loops[*inside].parent;
  return inside;
}

}  // namespace cleave::passes
