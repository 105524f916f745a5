#pragma once

#include <vector>

#include "planner/ir/graph.hpp"

namespace cleave::passes {

/// Whether any of the steps reads the counter of this loop.
bool reads_counter(const std::vector<ir::RowStep>& steps, ir::LoopId loop);

/// Moves a step that reads its loop's counter, and cannot fail, below the filters and `without`s that follow it. What
/// comes before it is then the same in each round but for the rows that change.
ir::Graph sink_counter_steps(ir::Graph graph);

}  // namespace cleave::passes
