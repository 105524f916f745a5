#include "api/library_awaited.hpp"

#include <string>
#include <variant>

#include "planner/passes/passes.hpp"

namespace cleave::api {
namespace {

/// Whether a node with two inputs goes on taking the left one while the right one is open.
bool takes_both_sides(const ir::Graph& marked, const ir::Node& node) {
  if (std::holds_alternative<ir::Union>(node.op)) return true;
  if (!marked.nodes[node.inputs[1]].live) return false;
  const auto* const join = std::get_if<ir::Join>(&node.op);
  return node.streams || (join != nullptr && !join->matched) || std::holds_alternative<ir::IntervalJoin>(node.op);
}

}  // namespace

std::vector<std::set<std::size_t>> awaited_inputs(const ir::Graph& checked, bool live) {
  std::set<std::string> live_inputs;
  for (const ir::Input& input : checked.inputs) {
    if (live) live_inputs.insert(input.name);
  }
  const ir::Graph graph = passes::mark_live(checked, live_inputs, /*until_end=*/true);
  using Inputs = std::set<std::size_t>;
  std::vector<Inputs> awaited(graph.inputs.size());
  std::vector<Inputs> behind(graph.nodes.size());
  bool has_loop = false;
  for (ir::NodeId id = 0; id < graph.nodes.size(); ++id) {
    const ir::Node& node = graph.nodes[id];
    has_loop = has_loop || node.loop;
    if (const auto* read = std::get_if<ir::Read>(&node.op)) behind[id].insert(read->input);
    for (const ir::NodeId from : node.inputs) behind[id].insert(behind[from].begin(), behind[from].end());
    if (node.inputs.size() != 2 || takes_both_sides(graph, node)) continue;
    const Inputs& right = behind[node.inputs[1]];
    for (const std::size_t left : behind[node.inputs[0]]) awaited[left].insert(right.begin(), right.end());
  }
  // An input that is held up holds up those that await it.
  for (std::size_t between = 0; between < awaited.size(); ++between) {
    const Inputs further = awaited[between];
    for (Inputs& others : awaited) {
      if (has_loop) others.insert(between);
      if (others.contains(between)) others.insert(further.begin(), further.end());
    }
  }
  for (std::size_t input = 0; input < awaited.size(); ++input) awaited[input].erase(input);
  return awaited;
}

}  // namespace cleave::api
