#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// Lets the keys of one side of a match drop rows of the other, as early as they may be dropped. It does so where the
/// estimates say that it pays, or `everywhere` that it can. It leaves a job with a loop, a cluster or a live input.
ir::Graph place_sieves(ir::Graph graph, const Statistics& statistics, bool everywhere);

}  // namespace cleave::passes
