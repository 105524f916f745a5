#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

// Passes that rearrange joins by their estimated costs. They leave loops, live streams and small jobs as they are
// written. They prune columns first, and leave more to be pruned.
namespace cleave::passes {

struct JoinFreedom {
  bool order = true;  ///< Which streams meet first, and where each `within` and `without` stands among them.
  bool sides = true;  ///< Which side of each join is held.
};

/// Replaces each tree of inner joins with the cheapest that gives the same rows.
ir::Graph order_joins(ir::Graph graph, const Statistics& statistics, JoinFreedom freedom);

/// Where a `group` reads a join, groups one side of that first, if this leaves far fewer rows to join.
ir::Graph push_groups(ir::Graph graph, const Statistics& statistics);

}  // namespace cleave::passes
