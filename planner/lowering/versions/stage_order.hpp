#pragma once

#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Keeps only these stages, in this order, and numbers them anew. Each must come after those that it reads.
void arrange_stages(plan::Plan& plan, const std::vector<plan::StageId>& order);

/// Adds a stage whose rows have no order at the end of the plan, to be arranged later.
plan::StageId append_unordered(plan::Plan& plan, plan::Stage stage);

}  // namespace cleave::planner
