#include "api/library_awaited.hpp"

#include <variant>

namespace cleave::api {

std::vector<std::set<std::size_t>> awaited_inputs(const ir::Graph& graph, bool live) {
  using Inputs = std::set<std::size_t>;
  std::vector<Inputs> awaited(graph.inputs.size());
  std::vector<Inputs> behind(graph.nodes.size());
  std::vector<bool> waited(graph.nodes.size());  // The node may be behind an operator that waits.
  bool has_loop = false;
  for (ir::NodeId id = 0; id < graph.nodes.size(); ++id) {
    const ir::Node& node = graph.nodes[id];
    has_loop = has_loop || node.loop;
    if (const auto* read = std::get_if<ir::Read>(&node.op)) behind[id].insert(read->input);
    waited[id] = std::holds_alternative<ir::Group>(node.op) || std::holds_alternative<ir::Sort>(node.op) ||
                 std::holds_alternative<ir::Window>(node.op);
    for (const ir::NodeId from : node.inputs) {
      behind[id].insert(behind[from].begin(), behind[from].end());
      waited[id] = waited[id] || waited[from];
    }
    if (node.inputs.size() != 2 || std::holds_alternative<ir::Union>(node.op)) continue;
    const auto* join = std::get_if<ir::Join>(&node.op);
    if (live && join != nullptr && !join->matched && !waited[node.inputs[1]]) continue;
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
