#include "planner/passes/loops/tables/wide_rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/loops/counter_steps.hpp"
#include "planner/passes/loops/tables/choice.hpp"
#include "planner/passes/loops/tables/whole_readers.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// A table that starts with fewer rows may grow to any size, so its start tells nothing.
constexpr double fewest_rows = 4096;

/// How many rows such a step keeps depends on the round, so no estimate tells.
bool selects_by_match(const Operator& op) {
  return std::holds_alternative<Without>(op) || (match_of(op) != nullptr && drops_unmatched(op));
}

class WideLoopFinder {
 public:
  WideLoopFinder(const Graph& graph, const Statistics& statistics)
      : graph_(graph), lineage_(graph), readers_(readers(graph)), estimates_(graph, statistics) {}

  /// Empty if the loop should have its tables.
  [[nodiscard]] std::string reason_for(std::size_t loop) const {
    if (!can_go_by_changes(loop)) return {};
    std::string reason;
    std::vector<NodeId> tables;
    std::vector<NodeId> read_whole;
    for (const auto& [carry, next] : find_carried(graph_)) {
      if (graph_.nodes[carry].loop != loop) continue;
      const std::variant<TableChoice, NoTable> choice = choose_table(graph_, lineage_, readers_, carry, next);
      if (const auto* table = std::get_if<TableChoice>(&choice)) {
        if (would_be_made_whole(*table)) return {};
        if (has_wide_changes(*table))
          reason = fmt::format("a round is likely to change most of `{}`", graph_.nodes[carry].name);
        tables.push_back(carry);
      } else if (std::get<NoTable>(choice).is_read_whole) {
        read_whole.push_back(carry);
      }
    }
    if (!reason.empty() || tables.empty() || read_whole.empty()) return reason;
    const auto first_rows = [&](NodeId carry) {
      return std::max(estimates_.rows(graph_.nodes[carry].inputs[0]), fewest_rows);
    };
    const NodeId largest = std::ranges::max(read_whole, {}, first_rows);
    if (first_rows(std::ranges::max(tables, {}, first_rows)) > 2 * first_rows(largest)) return {};
    return fmt::format("every round would still take all of `{}`", graph_.nodes[largest].name);
  }

 private:
  /// Whether the loop surely gets a second body, and builds its indexes once.
  [[nodiscard]] bool can_go_by_changes(std::size_t id) const {
    const Loop& loop = graph_.loops[id];
    const Cardinality rounds = length_of(loop.begin, loop.end);
    if (loop.parent || loop.every != 0 || std::ranges::count(graph_.loops, LoopId(id), &Loop::parent) != 0 ||
        (rounds.of == Cardinality::Of::One && rounds.times < fewest_rounds_by_changes)) {
      return false;
    }
    const auto is_float_sum = [&](const Aggregate& one) {
      return (one.reducer == Reducer::Sum || one.reducer == Reducer::Mean) && is_float(graph_[one.result].type.scalar);
    };
    bool sums_floats = false;
    bool carries_floats = false;
    for (const Node& node : graph_.nodes) {
      if (node.loop != id) continue;
      const auto* const group = std::get_if<Group>(&node.op);
      sums_floats = sums_floats || (group != nullptr && std::ranges::any_of(group->aggregates, is_float_sum));
      if (!std::holds_alternative<Carry>(node.op)) continue;
      for (const VariableId column : node.columns) {
        if (graph_[column].type.is_array()) return false;
        carries_floats = carries_floats || is_float(graph_[column].type.scalar);
      }
    }
    return !sums_floats || !carries_floats;
  }

  /// Whether a second body would take all the rows to a step that the table spares them: one that reads the counter,
  /// or a match whose results have an order.
  [[nodiscard]] bool would_be_made_whole(const TableChoice& table) const {
    const auto counts = [&](NodeId id) {
      const auto* const map = std::get_if<Map>(&graph_.nodes[id].op);
      return map != nullptr && reads_counter(map->steps, graph_.nodes[id].loop);
    };
    const auto needs_all = [&](const TableUse& use) {
      return use.way != TableUse::Way::Replay &&
             (graph_.nodes[use.last.node].ordered || std::ranges::any_of(use.maps, counts));
    };
    const auto has_counter = [&](const Chain& chain) { return std::ranges::any_of(chain.links, counts, &Link::node); };
    return std::ranges::any_of(table.course, has_counter) || std::ranges::any_of(table.uses, needs_all);
  }

  /// Whether a reader would take the table's changes, and a stream names most of its rows.
  [[nodiscard]] bool has_wide_changes(const TableChoice& table) const {
    const auto takes_changes = [&](const TableUse& use) {
      return use.way == TableUse::Way::Replay && is_reduced(graph_, readers_, use.first);
    };
    const auto is_wide = [&](const Link& link) {
      return link.has_changing_input() &&
             is_as_large(graph_.nodes[link.node].inputs[1 - link.port], table.course[0].from.node);
    };
    return std::ranges::any_of(table.uses, takes_changes) && std::ranges::any_of(table.course, [&](const Chain& chain) {
             return std::ranges::any_of(chain.links, is_wide);
           });
  }

  /// Whether a stream comes from the carried rows, or from about as many, by steps that each keep most of their rows.
  /// The estimates are those of the first round.
  [[nodiscard]] bool is_as_large(NodeId stream, NodeId carry) const {
    constexpr double most = 0.75;
    const NodeId start = graph_.nodes[carry].inputs[0];
    if (!estimates_.is_known(start) || estimates_.rows(start) < fewest_rows) return false;
    std::set<NodeId> met;
    for (std::vector<NodeId> open{stream}; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      if (id == carry) return true;
      const Node& node = graph_.nodes[id];
      if (!met.insert(id).second || std::holds_alternative<Carry>(node.op)) continue;
      const double rows = estimates_.rows(id);
      if (rows < most * estimates_.rows(start)) continue;
      if (!node.loop || node.inputs.empty()) {
        if (estimates_.is_known(id)) return true;
      } else if (std::holds_alternative<Union>(node.op)) {
        open.insert(open.end(), node.inputs.begin(), node.inputs.end());
      } else if (!selects_by_match(node.op) && rows >= most * estimates_.rows(node.inputs[0])) {
        open.push_back(node.inputs[0]);
      }
    }
    return false;
  }

  const Graph& graph_;
  Lineage lineage_;
  std::vector<std::vector<Reader>> readers_;
  Estimates estimates_;
};

}  // namespace

std::map<std::size_t, std::string> find_wide_loops(const Graph& graph, const Statistics& statistics) {
  std::map<std::size_t, std::string> reasons;
  if (graph.loops.empty()) return reasons;
  const WideLoopFinder finder(graph, statistics);
  for (std::size_t loop = 0; loop < graph.loops.size(); ++loop) {
    if (std::string reason = finder.reason_for(loop); !reason.empty()) reasons[loop] = std::move(reason);
  }
  return reasons;
}

}  // namespace cleave::passes
