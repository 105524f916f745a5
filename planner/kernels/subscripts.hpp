#pragma once

#include "planner/graph/graph.hpp"

namespace cleave::kernels {

/// Checks the affine subscripts of every kernel, and marks as `proven` those that need no check as they run.
/// Throws a ProgramError for one that is out of bounds. `proven` is a proof; its absence is only unproven.
graph::Graph check_subscripts(graph::Graph graph);

}  // namespace cleave::kernels
