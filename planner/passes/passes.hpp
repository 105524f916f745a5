#pragma once

#include <set>
#include <string>

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

// None of these passes knows a shard count, so what they decide holds at any.
namespace cleave::passes {

/// Sets `live` on each node whose rows come from one of these inputs, and so may never end. Throws a ProgramError for
/// an operator that would block until such an input ends, unless `until_end` allows that.
ir::Graph mark_live(ir::Graph graph, const std::set<std::string>& live_inputs, bool until_end);

/// Rewrites each `count_distinct` of a Group without keys as a Distinct and a count, so that the values are spread over
/// the shards instead of being gathered on one. With `statistics`, it does the same where they show a hot key.
ir::Graph spread_distinct_counts(ir::Graph graph, const Statistics* statistics = nullptr);

/// Puts a Sort before each Write of an unordered stream that is not live, so that its bytes do not depend on the shard
/// count. The sort keys are the shortest prefix of the output's columns that is known to be unique.
ir::Graph sort_outputs(ir::Graph graph);

/// Turns a Sort whose only reader is a Take into a top-k, by setting its `limit`.
ir::Graph limit_sorts(ir::Graph graph);

/// The largest weight of the row-wise steps in one generated function. The C compiler's time grows faster than a
/// function's length, so longer runs are cut.
inline constexpr std::size_t heaviest_run = 1200;

/// Estimates the operations, loads and stores in a Map's steps.
std::size_t weight_of(const ir::Map& map);

/// Cuts each Map that outweighs `heaviest_run` into several, between its steps. The pieces pass on every column, so
/// `prune_columns` must follow.
ir::Graph split_heavy_maps(ir::Graph graph);

/// Drops the columns, steps and aggregates that nothing reads. A step that may fault stays, since the reference
/// interpreter would fail there.
ir::Graph prune_columns(ir::Graph graph);

struct Placing {
  Statistics statistics;
  bool combine = true;  ///< An operator that can do so pre-aggregates or drops rows before its exchange.
  bool pin = true;      ///< A stream from outside a loop is exchanged outside it.
  std::set<std::string> parted_outputs{};  ///< Each shard writes a file of its own, from whatever rows it has.
  bool spread_keys = true;                 ///< Keys with few values are spread evenly, and windows without keys too.
};

/// Adds an Exchange wherever a stream does not already have the distribution that its reader's traits ask for.
/// Unless the job is live, the rows of an ordered output end up distributed by blocks, or gathered.
ir::Graph place_exchanges(ir::Graph graph, const Placing& placing);

}  // namespace cleave::passes
