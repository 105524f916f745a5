#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/renaming.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/ir/source.hpp"
#include "planner/passes/filters/predicates.hpp"
#include "planner/passes/sharing/passes.hpp"
#include "planner/passes/sharing/twins.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Whether its rows go on, through nothing but Maps, into an operator of this kind.
template <class Kind>
bool leads_into(const Graph& graph, const std::vector<std::vector<Reader>>& read_by, NodeId id) {
  for (; read_by[id].size() == 1; id = read_by[id][0].node) {
    const Operator& next = graph.nodes[read_by[id][0].node].op;
    if (!std::holds_alternative<Map>(next)) return std::holds_alternative<Kind>(next);
  }
  return false;
}

/// A shared stream stops the filters of its readers and the reordering of joins, and its rows may have to wait. So
/// light work is merged only on the way to heavy work.
bool is_worth_sharing(const Graph& graph, const std::vector<std::vector<Reader>>& read_by, NodeId id) {
  const auto is_heavy = [](const RowStep& step) {
    const auto is_open_ended = [](const Expression& part) { return is_loop_or_call(part) || is_call(part.op); };
    return has_part(expression_of(step), is_open_ended) || expense_of(expression_of(step)) > 1;
  };
  return std::visit(Overloaded{
                        [&](const Map& map) { return std::ranges::any_of(map.steps, is_heavy); },
                        [&](const Sort& /*op*/) { return !leads_into<Take>(graph, read_by, id); },
                        [&](const Join& /*op*/) { return !leads_into<Join>(graph, read_by, id); },
                        [](const Union& /*op*/) { return false; },
                        [](const auto& /*op*/) { return true; },
                    },
                    graph.nodes[id].op);
}

/// Forgets the twins of the nodes that stay, and records why the others go.
void choose_merges(Graph& graph, std::vector<std::optional<Twin>>& twins) {
  const auto read_by = readers(graph);
  std::vector<bool> feeds_merge(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    if (!twins[id]) continue;
    const Node& node = graph.nodes[id];
    const Node& twin = graph.nodes[twins[id]->node];
    if (!feeds_merge[id]) {
      if (!is_worth_sharing(graph, read_by, id) || !is_worth_sharing(graph, read_by, twins[id]->node)) {
        twins[id].reset();
        continue;
      }
      graph.choices.push_back({"share", node.span,
                               fmt::format("this `{}` is done by the one on {}", traits_of(node.op).keyword,
                                           name_line(graph.source, twin.span.line)),
                               std::holds_alternative<Group>(node.op) ? "both have the same rows and keys"
                                                                      : "both do the same work on the same rows"});
    }
    for (const NodeId input : node.inputs) feeds_merge[input] = true;
    for (const NodeId input : twin.inputs) feeds_merge[input] = true;
  }
}

/// Gives the twin the aggregates that it lacks.
void absorb_group(Node& twin, const Group& group, const Renames& merged) {
  for (const Aggregate& aggregate : group.aggregates) {
    if (merged.contains(aggregate.result)) continue;
    std::get<Group>(twin.op).aggregates.push_back(aggregate);
    twin.columns.push_back(aggregate.result);
  }
}

}  // namespace

Graph share_nodes(Graph graph) {
  std::vector<std::optional<Twin>> twins = find_twins(graph);
  if (std::ranges::none_of(twins, [](const auto& twin) { return twin.has_value(); })) return graph;
  choose_merges(graph, twins);
  Renames merged;
  std::vector<NodeId> new_ids(twins.size());
  rewrite_nodes(graph, [&](NodeId id, Node node) {
    for (std::size_t port = 0; port < node.inputs.size(); ++port) rename_port(node, port, merged);
    if (!twins[id]) return new_ids[id] = append(graph, std::move(node));
    for (const Copy& copy : twins[id]->variables) merged.emplace(copy.from, copy.to);
    const NodeId twin = new_ids[twins[id]->node];
    if (const auto* const group = std::get_if<Group>(&node.op)) absorb_group(graph.nodes[twin], *group, merged);
    return twin;
  });
  return graph;
}

}  // namespace cleave::passes
