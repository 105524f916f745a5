#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Tells each join of the graph's plan after how many right rows to suspect that the left side is the smaller. Unless
/// it `may_swap`, that is never.
void set_join_doubts(plan::Plan& plan, const ir::Graph& graph, const passes::Statistics& statistics, bool may_swap);

}  // namespace cleave::planner
