#include "planner/passes/loops/tables/whole_readers.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "planner/ir/table_of.hpp"
#include "planner/passes/loops/counter_steps.hpp"
#include "planner/passes/loops/tables/chains.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

bool has_filter(const Node& node) {
  const auto* const map = std::get_if<Map>(&node.op);
  const auto filters = [](const RowStep& step) { return std::holds_alternative<Filter>(step); };
  return map != nullptr && std::ranges::any_of(map->steps, filters);
}

bool groups_changes(const Node& node) {
  const auto* const group = std::get_if<Group>(&node.op);
  return group != nullptr ? !needs_order(group->aggregates) : std::holds_alternative<Distinct>(node.op);
}

/// Whether a node takes the changes of its first input as it takes rows.
bool is_linear(const Graph& graph, const Node& node) {
  if (const auto* map = std::get_if<Map>(&node.op)) return !reads_counter(map->steps, node.loop);
  if (match_of(node.op) != nullptr) return !graph.nodes[node.inputs[1]].loop;
  return std::holds_alternative<Explode>(node.op) || std::holds_alternative<Exchange>(node.op);
}

}  // namespace

bool has_few_rounds(const Graph& graph, LoopId loop, LoopId outermost) {
  constexpr double fewest_rounds = 25;
  double rounds = 1;
  for (; loop && loop >= outermost; loop = graph.loops[*loop].parent) {
    const Cardinality length = length_of(graph.loops[*loop].begin, graph.loops[*loop].end);
    if (length.of != Cardinality::Of::One) return false;
    rounds *= std::max(length.times, 0.0);
  }
  return rounds < fewest_rounds;
}

bool is_reduced(const Graph& graph, const std::vector<std::vector<Reader>>& readers, Reader first) {
  if (has_few_rounds(graph, graph.nodes[first.node].loop, std::nullopt)) return false;
  std::vector<bool> is_met(graph.nodes.size());
  for (std::vector<Reader> open{first}; !open.empty();) {
    const Reader reader = open.back();
    open.pop_back();
    const Node& node = graph.nodes[reader.node];
    if (groups_changes(node)) continue;
    if (reader.port != 0 || !is_linear(graph, node)) return false;
    if (has_filter(node) || is_met[reader.node]) continue;
    is_met[reader.node] = true;
    open.insert(open.end(), readers[reader.node].begin(), readers[reader.node].end());
  }
  return true;
}

bool leads_to_keyed_step(const Graph& graph, const std::vector<std::vector<Reader>>& readers, NodeId version,
                         Reader first) {
  const bool by_changes = is_reduced(graph, readers, first);
  std::vector<bool> is_met(graph.nodes.size());
  // With each reader, whether only changes come to it.
  for (std::vector<std::pair<Reader, bool>> open{{first, by_changes}}; !open.empty();) {
    const auto [reader, has_changes] = open.back();
    open.pop_back();
    const Node& node = graph.nodes[reader.node];
    if (node.loop != graph.nodes[version].loop || is_met[reader.node]) continue;
    is_met[reader.node] = true;
    const PortTraits port = traits_of(node.op).ports[reader.port];
    const bool keeps_changes = has_changes && (groups_changes(node) || is_reduced(graph, readers, reader));
    if (port.distribution != Distribution::Any && !port.key.empty() && !keeps_changes) return true;
    if ((port.distribution == Distribution::ByKey && port.key.empty()) || has_filter(node)) continue;
    for (const Reader later : readers[reader.node]) open.emplace_back(later, keeps_changes);
  }
  return false;
}

bool reads_changing_counter(const Graph& graph, const std::vector<RowStep>& steps, LoopId loop) {
  const auto takes_table_over = [&](const Node& node) {
    return node.loop == loop && std::holds_alternative<Carry>(node.op) && table_of(graph, node.inputs[0]);
  };
  for (; !reads_counter(steps, loop); loop = graph.loops[*loop].parent) {
    if (!loop || !graph.loops[*loop].parent || std::ranges::none_of(graph.nodes, takes_table_over)) return false;
  }
  return true;
}

void part_counter_steps(Graph& graph) {
  std::vector<bool> from_table(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    from_table[id] =
        std::holds_alternative<TableRows>(node.op) || (node.loop && !node.inputs.empty() && from_table[node.inputs[0]]);
    auto* const map = std::get_if<Map>(&node.op);
    if (!from_table[id] || map == nullptr || !reads_changing_counter(graph, map->steps, node.loop)) continue;
    map->stands_apart = true;
    from_table[id] = false;
  }
}

}  // namespace cleave::passes
