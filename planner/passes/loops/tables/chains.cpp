#include "planner/passes/loops/tables/chains.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/ir/table_of.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

template <class Variant>
auto* match_in(Variant& op) {
  if (auto* lookup = std::get_if<Lookup>(&op)) return &lookup->match;
  if (auto* without = std::get_if<Without>(&op)) return &without->match;
  auto* join = std::get_if<Join>(&op);
  return join != nullptr ? &join->match : nullptr;
}

/// By how many of its ports the carried rows may come to a node of a chain.
std::size_t chain_ports(const Graph& graph, const Node& node) {
  if (std::holds_alternative<Union>(node.op)) return 2;
  if (match_of(node.op) != nullptr) return table_of(graph, node.inputs[1]) ? 0 : 1;
  return std::visit([]<class Kind>(const Kind&) { return is_one_of<Kind, Map, Group, Distinct>; }, node.op) ? 1 : 0;
}

/// The ways back from a Next to its Carry. Unions can make very many, so the search has a limit.
std::vector<std::vector<Link>> find_ways(const Graph& graph, NodeId carry, NodeId next) {
  constexpr std::size_t most_ways = 8;
  constexpr std::size_t most_steps = 4096;
  std::vector<std::vector<Link>> ways;
  std::vector<Link> way;
  NodeId at = graph.nodes[next].inputs[0];
  for (std::size_t step = 0; step < most_steps && ways.size() < most_ways; ++step) {
    if (at == carry) ways.push_back(way);
    if (graph.nodes[at].loop == graph.nodes[carry].loop && chain_ports(graph, graph.nodes[at]) != 0) {
      way.push_back({at});
    } else {
      while (!way.empty() && ++way.back().port == chain_ports(graph, graph.nodes[way.back().node])) way.pop_back();
      if (way.empty()) break;
    }
    at = graph.nodes[way.back().node].inputs[way.back().port];
  }
  return ways;
}

/// Follows the columns of the Next back along a way, which starts at its end.
Chain trace(const Graph& graph, const Lineage& lineage, NodeId carry, NodeId next, std::vector<Link> way) {
  const Columns& carried = std::get<Carry>(graph.nodes[carry].op).to;
  std::vector<std::optional<VariableId>> roots;
  for (const VariableId column : std::get<Next>(graph.nodes[next].op).from) roots.emplace_back(lineage.root(column));
  const auto partner = [&](std::optional<VariableId> root, const Columns& from, const Columns& to) {
    const Columns found = root ? lineage.translate({*root}, from, to) : Columns();
    return found.empty() ? std::nullopt : std::optional(found[0]);
  };
  bool only_edits = true;
  for (Link& link : way) {
    const Node& node = graph.nodes[link.node];
    if (const auto* both = std::get_if<Union>(&node.op)) {
      for (std::optional<VariableId>& root : roots) {
        link.partners.push_back(partner(root, both->merged, link.port == 0 ? both->right : both->left));
        root = partner(root, both->merged, lineage.roots(link.port == 0 ? both->left : both->right));
      }
    } else if (const Match* match = match_of(node.op)) {
      const bool changes = graph.nodes[node.inputs[1]].loop == node.loop;
      for (std::size_t at = 0; changes && at < roots.size(); ++at) {
        link.partners.push_back(partner(roots[at], match->left, match->right));
      }
      only_edits = only_edits && changes && std::holds_alternative<Without>(node.op) && !drops_unmatched(node.op);
    } else if (std::holds_alternative<Map>(node.op)) {
      only_edits = only_edits && only_renames(graph, node);
    } else {
      const Columns key = lineage.roots(traits_of(node.op).ports[0].key);
      for (std::optional<VariableId>& root : roots) root = partner(root, key, key);
      only_edits = false;
    }
    link.roots = roots;
  }
  std::ranges::reverse(way);
  Chain chain{std::move(way)};
  for (std::size_t column = 0; column < carried.size(); ++column) {
    const auto has_partner = [&](const Link& link) { return !link.has_changing_input() || link.partners[column]; };
    only_edits = only_edits && roots[column] == carried[column];
    if (roots[column] == carried[column] && std::ranges::all_of(chain.links, has_partner)) {
      chain.key_columns.push_back(column);
    }
  }
  chain.only_edits = only_edits;
  return chain;
}

}  // namespace

std::vector<Chain> find_chains(const Graph& graph, const Lineage& lineage, NodeId carry, NodeId next) {
  std::vector<Chain> chains;
  for (std::vector<Link>& way : find_ways(graph, carry, next)) {
    chains.push_back(trace(graph, lineage, carry, next, std::move(way)));
  }
  std::ranges::sort(chains, {}, [](const Chain& chain) { return chain.links.size(); });
  return chains;
}

bool only_renames(const Graph& graph, const Node& node) {
  const auto* const map = std::get_if<Map>(&node.op);
  return map != nullptr && std::ranges::all_of(map->steps, [&](const RowStep& step) {
           const auto* const define = std::get_if<Define>(&step);
           return define != nullptr && as_copy(graph, *define);
         });
}

const Match* match_of(const Operator& op) { return match_in(op); }
Match* match_of(Operator& op) { return match_in(op); }

bool drops_unmatched(const Operator& op) {
  if (const auto* lookup = std::get_if<Lookup>(&op)) return lookup->unmatched == Unmatched::Drop;
  if (const auto* without = std::get_if<Without>(&op)) return without->within;
  return !std::get<Join>(op).matched;
}

}  // namespace cleave::passes
