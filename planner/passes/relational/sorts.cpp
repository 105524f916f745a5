#include <optional>
#include <span>

#include "planner/ir/analysis.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Columns on which no two rows agree. No value means only that no such columns are known.
using UniqueKey = std::optional<Columns>;

UniqueKey unique_key(const Node& node, const std::vector<UniqueKey>& known) {
  const Traits traits = traits_of(node.op);
  switch (traits.unique) {
    case Unique::Key: return traits.ports[0].key;
    case Unique::Bound: return traits.binds;
    case Unique::AsInput: return known[node.inputs[0]];
    case Unique::Unknown: break;
  }
  return std::nullopt;
}

Sort sort_by_columns(const Columns& columns, const UniqueKey& unique, const Lineage& lineage) {
  std::size_t count = columns.size();
  if (unique && lineage.within(*unique, columns)) {
    count = std::min<std::size_t>(count, 1);
    for (const std::optional<std::size_t> index : lineage.find(*unique, columns)) count = std::max(count, *index + 1);
  }
  Sort sort;
  for (const VariableId column : std::span(columns).first(count)) sort.keys.push_back({column});
  return sort;
}

}  // namespace

Graph sort_outputs(Graph graph) {
  const Lineage lineage(graph);
  std::vector<UniqueKey> unique;
  unique.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) unique.push_back(unique_key(node, unique));

  rewrite_nodes(graph, [&](NodeId id, Node node) {
    if (const auto* write = std::get_if<Write>(&node.op); write != nullptr && !node.ordered && !node.live) {
      const NodeId sort =
          insert_before(graph, node, 0, sort_by_columns(write->written, unique[id], lineage), node.loop);
      graph.nodes[sort].name = node.name;
      graph.nodes[sort].ordered = node.ordered = true;
    }
    return append(graph, std::move(node));
  });
  return graph;
}

Graph limit_sorts(Graph graph) {
  const auto read_by = readers(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    auto* const sort = std::get_if<Sort>(&graph.nodes[id].op);
    if (sort == nullptr || read_by[id].size() != 1) continue;
    if (auto* take = std::get_if<Take>(&graph.nodes[read_by[id][0].node].op)) {
      take->after_top_k = true;
      sort->limit = *take;
    }
  }
  return graph;
}

}  // namespace cleave::passes
