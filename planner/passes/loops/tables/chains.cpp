#include "planner/passes/loops/tables/chains.hpp"

#include <algorithm>
#include <ranges>

#include "planner/ir/analysis.hpp"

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

}  // namespace

void trace_columns(const Graph& graph, const Lineage& lineage, Chain& chain) {
  const Columns carried = lineage.roots(chain.from.columns);
  std::vector<std::optional<VariableId>> roots;
  for (const VariableId column : chain.to.columns) roots.emplace_back(lineage.root(column));
  const auto partner = [&](std::optional<VariableId> root, const Columns& from, const Columns& to) {
    const Columns found = root ? lineage.translate({*root}, from, to) : Columns();
    return found.empty() ? std::nullopt : std::optional(found[0]);
  };
  bool only_edits = true;
  for (Link& link : chain.links | std::views::reverse) {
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
  for (std::size_t column = 0; column < carried.size(); ++column) {
    const auto has_partner = [&](const Link& link) { return !link.has_changing_input() || link.partners[column]; };
    only_edits = only_edits && roots[column] == carried[column];
    if (roots[column] == carried[column] && std::ranges::all_of(chain.links, has_partner)) {
      chain.key_columns.push_back(column);
    }
  }
  chain.only_edits = only_edits;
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
