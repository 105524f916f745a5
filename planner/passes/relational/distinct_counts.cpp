#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Appends the nodes that count the distinct values in one column of `group`'s input, and returns the last of them.
NodeId count_apart(Graph& graph, const Node& group, VariableId value, VariableId count) {
  const Columns& keys = std::get<Group>(group.op).keys;
  const auto add = [&](Operator op, NodeId input, VariableId column) {
    const Traits traits = traits_of(op);
    return append(graph, {.op = std::move(op),
                          .inputs = {input},
                          .columns = keys + Columns{column},
                          .ordered = traits.order == RowOrder::Kept && graph.nodes[input].ordered,
                          .location = group.location,
                          .span = group.span,
                          .live = traits.ports[0].blocking == Blocking::No && graph.nodes[input].live,
                          .loop = group.loop});
  };
  const NodeId values = add(Map{}, group.inputs[0], value);
  const NodeId different = add(Distinct{keys + Columns{value}}, values, value);
  return add(Group{keys, {{Reducer::Count, {value}, count}}}, different, count);
}

/// Appends the group without its distinct counts. Each count is computed apart, and a Lookup appends it to the
/// group's rows.
NodeId split_group(Graph& graph, const Node& whole) {
  const Columns& keys = std::get<Group>(whole.op).keys;
  Node rest = whole;
  std::vector<Aggregate>& aggregates = std::get<Group>(rest.op).aggregates;
  std::vector<Aggregate> counts;
  for (Aggregate& aggregate : std::exchange(aggregates, {})) {
    (aggregate.reducer == Reducer::CountDistinct ? counts : aggregates).push_back(std::move(aggregate));
  }
  for (const Aggregate& count : counts) std::erase(rest.columns, count.result);
  for (const VariableId key : keys) {
    if (std::ranges::count(rest.columns, key) == 0) rest.columns.push_back(key);
  }
  NodeId row = append(graph, std::move(rest));
  for (const Aggregate& count : counts) {
    const VariableId counted = graph.add(graph[count.result]);
    Node lookup = graph.nodes[row];
    lookup.op = Lookup{{keys, keys}, {{counted, count.result}}, Unmatched::Drop};
    lookup.inputs = {row, count_apart(graph, whole, count.arguments[0], counted)};
    lookup.columns.push_back(count.result);
    row = append(graph, std::move(lookup));
  }
  graph.nodes[row].columns = whole.columns;
  return row;
}

/// The share of a group's hottest key, if one shard would else hold too many of its distinct values. A null key would
/// find no match.
std::optional<double> crowded_share(const Graph& graph, const Estimates& estimates, const Node& node) {
  constexpr double hot_share = 0.25;
  constexpr double many_values = 1 << 16;
  const Group& group = std::get<Group>(node.op);
  const auto is_plain = [&](VariableId key) { return !graph[key].type.optional && !graph[key].type.is_array(); };
  if (node.loop || node.live || !std::ranges::all_of(group.keys, is_plain)) return std::nullopt;
  bool has_many = false;
  for (const Aggregate& aggregate : group.aggregates) {
    if (aggregate.reducer != Reducer::CountDistinct) continue;
    if (std::ranges::count(group.keys, aggregate.arguments[0]) != 0) return std::nullopt;
    has_many = has_many || estimates.distinct(node.inputs[0], {aggregate.arguments[0]}) >= many_values;
  }
  if (!has_many) return std::nullopt;
  const std::vector<FrequentKey> hot = estimates.frequent(node.inputs[0], group.keys, hot_share);
  return hot.empty() ? std::nullopt : std::optional(hot[0].share);
}

}  // namespace

Graph spread_distinct_counts(Graph graph, const Statistics* statistics) {
  std::optional<Estimates> estimates;
  if (statistics != nullptr) estimates.emplace(graph, *statistics);
  rewrite_nodes(graph, [&](NodeId /*id*/, Node node) {
    const auto* group = std::get_if<Group>(&node.op);
    if (group != nullptr && group->keys.empty()) return split_group(graph, node);
    const std::optional<double> share =
        group != nullptr && estimates ? crowded_share(graph, *estimates, node) : std::nullopt;
    if (!share) return append(graph, std::move(node));
    graph.choices.push_back({"spread-keys", node.span, "`count_distinct` is sharded by its values too",
                             fmt::format("one {} has {:.0f}% of a sample", names(graph, group->keys), 100 * *share)});
    return split_group(graph, node);
  });
  return graph;
}

}  // namespace cleave::passes
