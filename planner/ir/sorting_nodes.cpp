#include "planner/ir/sorting_nodes.hpp"

#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"

namespace cleave::ir {

void sort_nodes(Graph& graph, std::size_t old_nodes, const std::set<NodeId>& dropped) {
  const std::vector<std::vector<Reader>> all_readers = readers(graph);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  std::vector<std::size_t> awaited(nodes.size());
  std::vector<NodeId> renumbered(nodes.size());
  std::set<std::pair<bool, NodeId>> ready;
  const auto offer = [&](NodeId id) {
    if (awaited[id] == 0 && !dropped.contains(id)) ready.emplace(id < old_nodes, id);
  };
  for (NodeId id = 0; id < nodes.size(); ++id) {
    awaited[id] = nodes[id].inputs.size();
    offer(id);
  }
  while (!ready.empty()) {
    const NodeId id = ready.extract(ready.begin()).value().second;
    for (NodeId& input : nodes[id].inputs) input = renumbered[input];
    renumbered[id] = append(graph, std::move(nodes[id]));
    for (const Reader reader : all_readers[id]) {
      --awaited[reader.node];
      offer(reader.node);
    }
  }
  ensure(graph.nodes.size() + dropped.size() == nodes.size(), "no node reads itself, or one that is dropped");
}

}  // namespace cleave::ir
