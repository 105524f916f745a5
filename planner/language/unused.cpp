#include "planner/language/unused.hpp"

#include <map>
#include <utility>

#include "planner/language/streams.hpp"

namespace cleave::language {
namespace {

using graph::NodeId;

/// Besides its inputs, a Carry needs its Next, that Next its Carry, and every node of a loop the loop's Repeat.
std::vector<bool> used_nodes(const std::vector<graph::Node>& nodes) {
  std::vector<NodeId> pending;
  std::map<std::size_t, NodeId> carry_of_slot;
  std::map<NodeId, NodeId> partners;
  std::map<graph::LoopId, NodeId> repeats;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const graph::Operator& op = nodes[id].op;
    if (std::holds_alternative<graph::Write>(op)) pending.push_back(id);
    if (std::holds_alternative<graph::Repeat>(op)) repeats[nodes[id].loop] = id;
    if (const auto* carry = std::get_if<graph::Carry>(&op)) carry_of_slot[carry->slot] = id;
    if (const auto* next = std::get_if<graph::Next>(&op)) {
      const NodeId carry = carry_of_slot.at(next->slot);
      partners.insert({{id, carry}, {carry, id}});
    }
  }
  std::vector<bool> used(nodes.size());
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (used[id]) continue;
    used[id] = true;
    pending.insert(pending.end(), nodes[id].inputs.begin(), nodes[id].inputs.end());
    if (partners.contains(id)) pending.push_back(partners[id]);
    if (repeats.contains(nodes[id].loop)) pending.push_back(repeats[nodes[id].loop]);
  }
  return used;
}

/// From the numbers that were to those that are.
using Renumbering = std::map<std::size_t, std::size_t>;

void renumber_counters(Expr& expression, const Renumbering& loops) {
  graph::Expression copy = *expression;
  for (Expr& operand : copy.operands) renumber_counters(operand, loops);
  if (copy.op == Op::Counter) copy.callee = loops.at(copy.callee);
  expression = graph::make(std::move(copy));
}

void renumber_counters(graph::Operator& op, const Renumbering& loops) {
  if (auto* range = std::get_if<graph::Range>(&op)) {
    renumber_counters(range->begin, loops);
    renumber_counters(range->end, loops);
  } else if (auto* map = std::get_if<graph::Map>(&op)) {
    for (graph::RowStep& step : map->steps) {
      auto* define = std::get_if<graph::Define>(&step);
      renumber_counters(define ? define->value : std::get<graph::Filter>(step).condition, loops);
    }
  } else if (auto* scan = std::get_if<graph::Scan>(&op)) {
    for (graph::Scan::State& state : scan->states) renumber_counters(state.first, loops);
    for (graph::Define& step : scan->steps) renumber_counters(step.value, loops);
  }
}

void drop_empty_loops(graph::Graph& graph) {
  std::vector<graph::Loop> loops = std::exchange(graph.loops, {});
  Renumbering kept;
  for (graph::Node& node : graph.nodes) {
    if (!node.loop) continue;
    if (kept.try_emplace(*node.loop, graph.loops.size()).second) {
      graph::Loop& loop = graph.loops.emplace_back(std::move(loops[*node.loop]));
      if (loop.parent) loop.parent = kept.at(*loop.parent);
      renumber_counters(loop.begin, kept);
      renumber_counters(loop.end, kept);
    }
    node.loop = kept.at(*node.loop);
    renumber_counters(node.op, kept);
  }
}

void renumber_slots(graph::Graph& graph) {
  Renumbering slots;
  const auto renumber = [&](auto& op) {
    if constexpr (requires { op.slot; }) op.slot = slots.try_emplace(op.slot, slots.size()).first->second;
  };
  for (graph::Node& node : graph.nodes) std::visit(renumber, node.op);
}

}  // namespace

void drop_unused(graph::Graph& graph) {
  std::vector<graph::Node> nodes = std::exchange(graph.nodes, {});
  std::vector<graph::Input> inputs = std::exchange(graph.inputs, {});
  const std::vector<bool> used = used_nodes(nodes);
  std::vector<NodeId> renumbered(nodes.size());
  for (NodeId id = 0; id < nodes.size(); ++id) {
    auto* read = std::get_if<graph::Read>(&nodes[id].op);
    if (!used[id]) {
      if (read) graph.unused_inputs.push_back(inputs[read->input].name);
      continue;
    }
    if (read) {
      graph.inputs.push_back(std::move(inputs[read->input]));
      read->input = graph.inputs.size() - 1;
    }
    for (NodeId& input : nodes[id].inputs) input = renumbered[input];
    renumbered[id] = add_node(graph, std::move(nodes[id]));
  }
  drop_empty_loops(graph);
  renumber_slots(graph);
}

}  // namespace cleave::language
