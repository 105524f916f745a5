#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/joins/passes.hpp"
#include "planner/passes/joins/search.hpp"
#include "planner/passes/joins/stakes.hpp"
#include "planner/passes/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Estimates are rough, so the written tree stays unless another costs at most this much of it.
constexpr double convincing_cost = 0.8;
/// A tree with more nodes is ordered in parts, each with fewer than the 64 that a set of relations has room for.
constexpr std::size_t largest_open_tree = 30;

enum class TreeRole : std::uint8_t { None, Interior, Root };

std::vector<TreeRole> find_join_trees(const Graph& graph) {
  const auto read_by = readers(graph);
  std::vector<TreeRole> roles(graph.nodes.size());
  std::vector<std::size_t> sizes(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.loop || node.live) continue;
    const auto is_open = [&](NodeId input) {
      return roles[input] == TreeRole::Root && read_by[input].size() == 1 && sizes[input] <= largest_open_tree;
    };
    const auto* const join = std::get_if<Join>(&node.op);
    const bool is_inner = join != nullptr && !join->matched;
    const bool belongs =
        is_inner || std::holds_alternative<Without>(node.op) ||
        (std::holds_alternative<Map>(node.op) && is_open(node.inputs[0]) && has_only_movable_steps(node));
    if (!belongs) continue;
    roles[id] = TreeRole::Root;
    sizes[id] = 1;
    for (std::size_t port = 0; port < (is_inner ? 2 : 1); ++port) {
      if (!is_open(node.inputs[port])) continue;
      roles[node.inputs[port]] = TreeRole::Interior;
      sizes[id] += sizes[node.inputs[port]];
    }
  }
  return roles;
}

class JoinOrderer {
 public:
  JoinOrderer(Graph& graph, const Statistics& statistics, JoinFreedom freedom)
      : graph_(graph), estimates_(graph, statistics), freedom_(freedom) {}

  void run() {
    const std::vector<TreeRole> roles = find_join_trees(graph_);
    rewrite_renaming(graph_, [&](NodeId id, Node node) {
      const NodeId added = append(graph_, std::move(node));
      if (roles[id] == TreeRole::Interior) interior_.insert(added);
      if (roles[id] != TreeRole::Root) return added;
      const NodeId result = reorder(added);
      for (NodeId made = added; made < graph_.nodes.size(); ++made) dispensable_.insert(made);
      return result;
    });
    drop_unread_nodes(graph_, [&](NodeId id) { return interior_.contains(id) || dispensable_.contains(id); });
  }

 private:
  NodeId reorder(NodeId root) {
    const JoinGraph joins = flatten_joins(graph_, root, interior_);
    const auto is_joined = [](const JoinGraph::Relation& relation) { return !relation.test; };
    const auto is_unknown = [&](const JoinGraph::Relation& relation) { return !estimates_.is_known(relation.stream); };
    if (std::ranges::count_if(joins.relations, is_joined) < 2 || std::ranges::any_of(joins.relations, is_unknown)) {
      return root;
    }
    JoinAssembly assembly(graph_, joins, root);
    JoinCosts costs(graph_, joins, assembly, estimates_);
    const JoinTree tree = search_joins(costs, joins.written, freedom_);
    const Relations all = only(joins.relations.size()) - 1;
    if (costs.cost(tree, all) > convincing_cost * costs.cost(joins.written, all)) return root;
    explain(joins, costs, tree, all);
    return assembly.assemble(tree);
  }

  void explain(const JoinGraph& joins, JoinCosts& costs, const JoinTree& tree, Relations set) {
    if (std::has_single_bit(set)) return;
    const Relations left = tree.at(set);
    const Relations right = set & ~left;
    explain(joins, costs, tree, left);
    explain(joins, costs, tree, right);
    const auto written = joins.written.find(set);
    const Relations written_left = written == joins.written.end() ? 0 : written->second;
    if (written_left == left) return;
    const auto names_of = [&](Relations part) {
      std::vector<std::string> found;
      for (; part != 0; part &= part - 1) {
        const JoinGraph::Relation& relation = joins.relations[std::countr_zero(part)];
        if (!relation.test) found.push_back(name_of_stream(graph_, relation.stream));
      }
      return fmt::format("{}", fmt::join(found, " + "));
    };
    const bool tests = costs.is_test(right);
    const JoinGraph::Relation& later =
        joins.relations[tests ? std::countr_zero(right) : std::max(std::countr_zero(left), std::countr_zero(right))];
    const std::string before = round_count(costs.rows(left));
    graph_.choices.push_back(
        {written_left == right ? "build-side" : "order-joins", later.span,
         tests ? fmt::format("`{}` tests {}", traits_of(graph_.nodes[later.test.value()].op).keyword, names_of(left))
               : fmt::format("`join` holds {}, and {} passes by", names_of(right), names_of(left)),
         tests ? fmt::format("that is about {} rows", before)
               : fmt::format("they have about {} and {} rows", round_count(costs.rows(right)), before)});
  }

  Graph& graph_;
  Estimates estimates_;
  JoinFreedom freedom_;
  std::set<NodeId> interior_;
  std::set<NodeId> dispensable_;  ///< The roots, and what was made to take their places.
};

}  // namespace

Graph order_joins(Graph graph, const Statistics& statistics, JoinFreedom freedom) {
  if (!has_joins_worth_planning(graph, statistics)) return graph;
  graph = prune_columns(std::move(graph));
  JoinOrderer(graph, statistics, freedom).run();
  return graph;
}

}  // namespace cleave::passes
