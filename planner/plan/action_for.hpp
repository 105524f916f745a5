#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/plan/any_action.hpp"

namespace cleave::plan {

// The action of each operator that becomes one stage. Lowering lays out its columns from its traits. A port has its
// `key`, then its `reads`, and the first port then has the other columns that are passed on. The stage emits the first
// port's key and those other columns, and then what the operator `binds`.

/// What lowering knows of such a stage that its operator does not say.
struct Site {
  const ir::Graph& graph;
  const ir::Columns& columns;  ///< The columns of its first port.
  bool live = false;           ///< Its rows need not ever end.
  bool scattered = false;      ///< Its rows come out of their order: see `Pin::clustered_by`.
  bool in_blocks = false;      ///< Its rows are distributed by blocks, over more shards than one.
};

/// These aggregates, for a port that has those columns.
std::vector<Aggregate> aggregates_for(const std::vector<ir::Aggregate>& aggregates, const ir::Graph& graph,
                                      const ir::Columns& columns);

inline std::vector<std::uint8_t> descending_of(const ir::Sort& op) {
  std::vector<std::uint8_t> descending;
  descending.reserve(op.keys.size());
  for (const ir::SortKey& key : op.keys) descending.push_back(key.descending ? 1 : 0);
  return descending;
}

inline Action action_for(const ir::Number& op, const Site& site) {
  return site.in_blocks ? Action(RunningCount{}) : Number{op.keys.size()};
}
inline Action action_for(const ir::Take& op, const Site& site) {
  if (site.in_blocks) return RunningCount{op.count};
  return op.ends_source ? Action(Limit{op.count}) : Take{op.keys.size(), op.count};
}
inline Action action_for(const ir::Assert& op, const Site&) { return Assert{op.shown.size()}; }
inline Action action_for(const ir::Rolling& op, const Site& site) {
  return Rolling{op.keys.size(), op.time ? std::optional(op.keys.size()) : std::nullopt, op.size,
                 aggregates_for(op.aggregates, site.graph, site.columns)};
}
inline Action action_for(const ir::Explode& op, const Site&) { return Explode{op.pieces, op.shown.size()}; }
inline Action action_for(const ir::Quorum& op, const Site& site) {
  return Quorum{op.keys.size(),
                op.count,
                op.of,
                op.when ? std::optional(op.keys.size()) : std::nullopt,
                op.of && site.live,
                aggregates_for(op.aggregates, site.graph, site.columns)};
}
inline Action action_for(const ir::Join& op, const Site&) { return Join{op.match.left.size(), op.matched.has_value()}; }
inline Action action_for(const ir::Lookup& op, const Site& site) {
  return Lookup{op.match.left.size(), op.unmatched, site.scattered};
}
inline Action action_for(const ir::AsOfLookup& op, const Site&) {
  return AsOfLookup{op.match.left.size(), op.unmatched, op.ties_fail};
}
inline Action action_for(const ir::Without& op, const Site&) { return Without{op.match.left.size(), op.within}; }
inline Action action_for(const ir::IntervalJoin& op, const Site&) {
  return IntervalJoin{{op.match.left.size(), op.interval.lowest, op.interval.highest}};
}
inline Action action_for(const ir::IntervalWithout& op, const Site&) {
  return IntervalWithout{{op.match.left.size(), op.interval.lowest, op.interval.highest}, op.within};
}
inline Action action_for(const ir::SieveKeys& op, const Site&) { return SieveKeys{op.sifted_rows}; }
inline Action action_for(const ir::Sieve&, const Site&) { return Sieve{}; }
inline Action action_for(const ir::Union&, const Site&) { return Union{}; }
inline Action action_for(const ir::Distinct&, const Site&) { return Distinct{}; }
inline Action action_for(const ir::Sort& op, const Site& site) {
  Sort sort{descending_of(op)};
  if (op.limit) sort.limit = op.limit->count;
  if (op.limit) sort.limit_keys = ir::indices_in(site.columns, op.limit->keys);
  return sort;
}
inline Action action_for(const ir::Renumber&, const Site&) { return Renumber{}; }
inline Action action_for(const ir::SpanRows&, const Site&) { return SpanRows{}; }
inline Action action_for(const ir::Next& op, const Site&) { return Next{op.slot}; }
inline Action action_for(const ir::Leave& op, const Site&) { return Leave{op.slot}; }
inline Action action_for(const ir::Emit&, const Site&) { return Emit{}; }
inline Action action_for(const ir::Stack& op, const Site&) { return Stack{op.size}; }
inline Action action_for(const ir::Repeat&, const Site&) { return Next{}; }
inline Action action_for(const ir::Write& op, const Site&) { return Write{op.output}; }

// The combiner of such an operator, if its traits say that it `combines`. It emits the columns that it takes.

inline Action combiner_for(const ir::Take& op) { return Take{op.keys.size(), op.count, true}; }
inline Action combiner_for(const ir::Distinct&) { return Distinct{true}; }

}  // namespace cleave::plan
