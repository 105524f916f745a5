#pragma once

#include "planner/ir/graph.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Where a table is replayed only to be filtered or grouped, has those stages work on its net changes, and keep their
/// few results from round to round. It notes why another replay stays.
void read_table_changes(plan::Plan& plan, const ir::Graph& graph);

}  // namespace cleave::planner
