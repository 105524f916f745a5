#include <utility>

#include "planner/shard/passes.hpp"

namespace cleave::shard {
namespace {

using namespace graph;

/// Appends the nodes that count the different values of one column of the rows that `group` reads, and gives the last.
NodeId count_apart(Graph& graph, const Node& group, VariableId value, VariableId count) {
  const auto append = [&](Operator op, NodeId input, VariableId column) {
    const bool is_map = std::holds_alternative<Map>(op);
    const bool waits = std::holds_alternative<Group>(op);
    graph.nodes.push_back({.op = std::move(op),
                           .inputs = {input},
                           .columns = {column},
                           .ordered = is_map && graph.nodes[input].ordered,
                           .location = group.location,
                           .place = group.place,
                           .live = !waits && graph.nodes[input].live,
                           .loop = group.loop});
    return graph.nodes.size() - 1;
  };
  const NodeId values = append(Map{}, group.inputs[0], value);
  const NodeId different = append(Distinct{{value}}, values, value);
  return append(Group{{}, {{Reducer::Count, {value}, count}}}, different, count);
}

/// Appends the group without its distinct counts, and then each count with a Lookup that adds it to the one row.
void split_group(Graph& graph, const Node& whole) {
  Node rest = whole;
  std::vector<Aggregate>& aggregates = std::get<Group>(rest.op).aggregates;
  std::vector<Aggregate> counts;
  for (Aggregate& aggregate : std::exchange(aggregates, {})) {
    (aggregate.reducer == Reducer::CountDistinct ? counts : aggregates).push_back(std::move(aggregate));
  }
  for (const Aggregate& count : counts) std::erase(rest.columns, count.result);
  graph.nodes.push_back(std::move(rest));
  for (const Aggregate& count : counts) {
    const NodeId row = graph.nodes.size() - 1;
    const VariableId counted = graph.add(graph[count.result]);
    Node lookup = graph.nodes[row];
    lookup.op = Lookup{{}, {{counted, count.result}}, Unmatched::Drop};
    lookup.inputs = {row, count_apart(graph, whole, count.arguments[0], counted)};
    lookup.columns.push_back(count.result);
    graph.nodes.push_back(std::move(lookup));
  }
  graph.nodes.back().columns = whole.columns;
}

}  // namespace

Graph spread_distinct_counts(Graph graph) {
  std::vector<NodeId> moved;
  moved.reserve(graph.nodes.size());
  for (Node& node : std::exchange(graph.nodes, {})) {
    for (NodeId& input : node.inputs) input = moved[input];
    if (const auto* group = std::get_if<Group>(&node.op); group != nullptr && group->keys.empty()) {
      split_group(graph, node);
    } else {
      graph.nodes.push_back(std::move(node));
    }
    moved.push_back(graph.nodes.size() - 1);
  }
  return graph;
}

}  // namespace cleave::shard
