#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// Gives a key to each interval match that has none, unless its right side is small enough for every shard to have a
/// copy. The key is a *bucket* of time. A left row is in one, and a right row in the one or two that its interval
/// meets.
ir::Graph bucket_intervals(ir::Graph graph, const Statistics& statistics);

}  // namespace cleave::passes
