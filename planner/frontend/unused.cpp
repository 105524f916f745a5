#include "planner/frontend/unused.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "planner/frontend/streams.hpp"
#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"

namespace cleave::frontend {
namespace {

using ir::NodeId;

/// Besides its inputs, a Carry needs its Next, that Next its Carry, and every node of a loop the loop's Repeat and
/// SpanRows. A loop that is used only by what it emits keeps its first Carry, since every loop has one.
std::vector<bool> used_nodes(const std::vector<ir::Node>& nodes) {
  std::vector<NodeId> pending;
  std::map<std::size_t, NodeId> carry_of_slot;
  std::map<NodeId, NodeId> partners;
  std::map<ir::LoopId, std::vector<NodeId>> controls;
  std::map<ir::LoopId, std::vector<NodeId>> carries;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const ir::Operator& op = nodes[id].op;
    if (std::holds_alternative<ir::Write>(op)) pending.push_back(id);
    if (std::holds_alternative<ir::Repeat>(op) || std::holds_alternative<ir::SpanRows>(op)) {
      controls[nodes[id].loop].push_back(id);
    }
    if (const auto* carry = std::get_if<ir::Carry>(&op)) {
      carry_of_slot[carry->slot] = id;
      carries[nodes[id].loop].push_back(id);
    }
    if (const auto* next = std::get_if<ir::Next>(&op)) {
      const NodeId carry = carry_of_slot.at(next->slot);
      partners.insert({{id, carry}, {carry, id}});
    }
  }
  std::vector<bool> used(nodes.size());
  const auto use_pending = [&] {
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (used[id]) continue;
      used[id] = true;
      pending.insert(pending.end(), nodes[id].inputs.begin(), nodes[id].inputs.end());
      if (partners.contains(id)) pending.push_back(partners[id]);
      for (const NodeId control : controls[nodes[id].loop]) pending.push_back(control);
    }
  };
  use_pending();
  // An outer loop's Emit comes after any inner one that it may bring into use.
  for (NodeId id = nodes.size(); id-- > 0;) {
    if (!used[id] || !std::holds_alternative<ir::Emit>(nodes[id].op)) continue;
    const std::vector<NodeId>& own = carries.at(nodes[nodes[id].inputs[0]].loop);
    if (std::ranges::none_of(own, [&](NodeId carry) { return used[carry]; })) pending.push_back(own.front());
    use_pending();
  }
  return used;
}

/// From the numbers that were to those that are.
using Renumbering = std::map<std::size_t, std::size_t>;

void renumber_counters(Expr& expression, const Renumbering& loops) {
  ir::Expression copy = *expression;
  for (Expr& operand : copy.operands) renumber_counters(operand, loops);
  if (copy.op == Op::Counter) copy.callee = loops.at(copy.callee);
  expression = ir::make(std::move(copy));
}

void drop_empty_loops(ir::Graph& graph) {
  std::vector<ir::Loop> loops = std::exchange(graph.loops, {});
  Renumbering kept;
  for (ir::Node& node : graph.nodes) {
    if (!node.loop) continue;
    if (kept.try_emplace(*node.loop, graph.loops.size()).second) {
      ir::Loop& loop = graph.loops.emplace_back(std::move(loops[*node.loop]));
      if (loop.parent) loop.parent = kept.at(*loop.parent);
      renumber_counters(loop.begin, kept);
      renumber_counters(loop.end, kept);
    }
    node.loop = kept.at(*node.loop);
    for (Expr* expression : ir::expressions_of(node.op)) renumber_counters(*expression, kept);
  }
}

void renumber_slots(ir::Graph& graph) {
  Renumbering slots;
  const auto renumber = [&](auto& op) {
    if constexpr (requires { op.slot; }) op.slot = slots.try_emplace(op.slot, slots.size()).first->second;
  };
  for (ir::Node& node : graph.nodes) std::visit(renumber, node.op);
}

}  // namespace

void drop_unused(ir::Graph& graph) {
  std::vector<ir::Input> inputs = std::exchange(graph.inputs, {});
  const std::vector<bool> used = used_nodes(graph.nodes);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const ir::Node& node = graph.nodes[id];
    if (!used[id] && std::holds_alternative<ir::Assert>(node.op)) graph.unused_assertions.push_back(node.span);
  }
  ir::rewrite_nodes(graph, [&](NodeId id, ir::Node node) -> std::optional<NodeId> {
    if (auto* read = std::get_if<ir::Read>(&node.op); read != nullptr && used[id]) {
      graph.inputs.push_back(std::move(inputs[read->input]));
      read->input = graph.inputs.size() - 1;
    } else if (read != nullptr) {
      graph.unused_inputs.push_back(inputs[read->input].name);
    }
    return used[id] ? std::optional(ir::append(graph, std::move(node))) : std::nullopt;
  });
  drop_empty_loops(graph);
  renumber_slots(graph);
}

}  // namespace cleave::frontend
