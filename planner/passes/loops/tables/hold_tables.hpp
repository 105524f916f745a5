#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// Holds each carried stream as a table whose rounds change some of its rows and keep the others: see
/// planner/ir/tables.hpp. It notes a choice for every carried stream. What is the same in every round must have been
/// moved out of its loop, and no exchange placed yet.
ir::Graph hold_tables(ir::Graph graph, const Statistics& statistics);

}  // namespace cleave::passes
