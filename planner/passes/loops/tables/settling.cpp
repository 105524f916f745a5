#include "planner/passes/loops/tables/settling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>

#include "planner/ir/source.hpp"
#include "planner/passes/loops/tables/idle_row.hpp"
#include "planner/passes/relational/failing_rows.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

bool regroups(const Node& node) {
  return std::holds_alternative<Group>(node.op) || std::holds_alternative<Distinct>(node.op);
}

/// Takes an idle row along a chain.
class IdleWalk {
 public:
  /// With `is_alone`, the row is the only one of its group.
  IdleWalk(const Graph& graph, const std::vector<std::vector<Reader>>& readers, NodeId start, bool is_alone)
      : graph_(graph), readers_(readers), is_alone_(is_alone), row_(graph, *graph.nodes[start].loop) {}

  Settling run(const Chain& chain) && {
    for (std::size_t at = 0; at < chain.links.size(); ++at) {
      const std::span<const Link> rest = std::span(chain.links).subspan(at + 1);
      const NodeId id = chain.links[at].node;
      if (const char* const fault = take(chain.links[at], rest)) return {{}, name_step(graph_, id) + fault};
      for (const Reader reader : readers_[id]) {
        const bool is_link = rest.empty() ? reader.node == chain.taker.value_or(reader.node)
                                          : reader.node == rest[0].node && reader.port == rest[0].port;
        if (is_link || drops_row(reader.node)) continue;
        return {{}, name_step(graph_, reader.node) + " reads its new rows, and not only those that change"};
      }
    }
    for (const auto& [made, column] : pair_up(chain.to.columns, chain.from.columns)) {
      if (row_.varies(made)) return {{}, fmt::format("`{}` of every row depends on the round", graph_[column].name)};
      is_kept_ = is_kept_ && row_.is_copy(made, column);
    }
    return {!is_kept_ ? Settles::WhenSeen : is_alone_ ? Settles::AfterOneRound : Settles::AtOnce};
  }

 private:
  static constexpr const char* depends_on_round = " does something else to every row in each round";
  static constexpr const char* counts_failures = " may fail, and each round counts its failing rows";

  /// Null, or why the step needs every row.
  const char* take(const Link& link, std::span<const Link> rest) {
    const Node& node = graph_.nodes[link.node];
    if (const auto* map = std::get_if<Map>(&node.op)) {
      const IdleRow::Fate fate = row_.pass(*map);
      if (fate == IdleRow::Fate::Dropped) return " drops every row that nothing changes";
      if (fate != IdleRow::Fate::Passes && may_skip(graph_, node)) return counts_failures;
      is_kept_ = is_kept_ && fate == IdleRow::Fate::Passes;
      return fate == IdleRow::Fate::Varies ? depends_on_round : nullptr;
    }
    if (may_skip(graph_, node)) return counts_failures;
    if (const auto* both = std::get_if<Union>(&node.op)) {
      for (const Copy& copy : pair_up(link.port == 0 ? both->left : both->right, both->merged)) {
        row_.copy(copy.from, copy.to);
      }
      return nullptr;
    }
    if (link.has_changing_input()) return miss(node.op);
    const PortTraits port = traits_of(node.op).ports[0];
    if (std::ranges::any_of(port.key + port.reads, [&](VariableId one) { return row_.varies(one); })) {
      return depends_on_round;
    }
    is_kept_ = is_kept_ && is_alone_ && regroups(node);
    if (const auto* group = std::get_if<Group>(&node.op); group != nullptr && is_alone_) {
      for (const Aggregate& aggregate : group->aggregates) {
        if (keeps_lone_value(aggregate, rest)) row_.copy(aggregate.arguments[0], aggregate.result);
      }
    }
    return nullptr;
  }

  const char* miss(const Operator& op) {
    const auto* const lookup = std::get_if<Lookup>(&op);
    if (drops_unmatched(op) || (lookup != nullptr && !lookup->matched)) return " keeps only the rows that it matches";
    if (lookup != nullptr) row_.miss(*lookup->matched);
    if (const auto* join = std::get_if<Join>(&op)) row_.miss(*join->matched);
    return nullptr;
  }

  /// A sum of floats may change a zero's sign, but not that of a zero which it has made itself.
  [[nodiscard]] bool keeps_lone_value(const Aggregate& aggregate, std::span<const Link> rest) const {
    const auto is_optional = [&](VariableId column) { return graph_[column].type.optional; };
    const auto renames = [&](const Link& link) { return only_renames(graph_, graph_.nodes[link.node]); };
    switch (aggregate.reducer) {
      case Reducer::Min:
      case Reducer::Max: return true;
      case Reducer::MinBy:
      case Reducer::MaxBy: return std::ranges::none_of(aggregate.arguments, is_optional);
      case Reducer::Sum:
        return !is_optional(aggregate.arguments[0]) &&
               (!is_float(graph_[aggregate.result].type.scalar) || std::ranges::all_of(rest, renames));
      default: return false;
    }
  }

  /// Whether a reader beside the chain is row-wise steps that drop the row.
  [[nodiscard]] bool drops_row(NodeId id) const {
    IdleRow row = row_;
    for (;; id = readers_[id][0].node) {
      const auto* const map = std::get_if<Map>(&graph_.nodes[id].op);
      if (map == nullptr) return false;
      const IdleRow::Fate fate = row.pass(*map);
      if (fate != IdleRow::Fate::Passes || readers_[id].size() != 1) return fate == IdleRow::Fate::Dropped;
    }
  }

  const Graph& graph_;
  const std::vector<std::vector<Reader>>& readers_;
  bool is_alone_;
  IdleRow row_;
  bool is_kept_ = true;  ///< So far it passes, and cannot fail.
};

/// Whether the chain regroups its rows once, and each row that it makes is alone in its group a round later.
bool leaves_rows_alone(const Graph& graph, const Lineage& lineage, const Chain& chain) {
  const auto is_regrouping = [&](const Link& link) { return regroups(graph.nodes[link.node]); };
  const auto regrouping = std::ranges::find_if(chain.links, is_regrouping);
  if (regrouping == chain.links.end()) return false;
  const bool adds_rows = std::any_of(regrouping + 1, chain.links.end(), [&](const Link& link) {
    const Operator& op = graph.nodes[link.node].op;
    return is_regrouping(link) || std::holds_alternative<Union>(op) || std::holds_alternative<Join>(op);
  });
  return !adds_rows &&
         std::ranges::all_of(traits_of(graph.nodes[regrouping->node].op).ports[0].key, [&](VariableId key) {
           return std::ranges::count(regrouping->roots, std::optional(lineage.root(key))) != 0;
         });
}

}  // namespace

Settling find_settling(const Graph& graph, const Lineage& lineage, const std::vector<std::vector<Reader>>& readers,
                       const Chain& chain) {
  if (leaves_rows_alone(graph, lineage, chain)) {
    Settling settling = IdleWalk(graph, readers, chain.from.node, true).run(chain);
    if (settling.settles == Settles::AfterOneRound) return settling;
  }
  return IdleWalk(graph, readers, chain.from.node, false).run(chain);
}

std::string name_step(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const std::string what =
      std::holds_alternative<Map>(node.op) ? "the step" : fmt::format("`{}`", traits_of(node.op).keyword);
  return fmt::format("{} on {}", what, name_line(graph.source, node.span.line));
}

}  // namespace cleave::passes
