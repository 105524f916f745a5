#pragma once

#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Appends a second body for the loop that has these stages, none of which is `Foreign`. Its Compute stages call the
/// functions of the first, so it adds no code to compile.
void differentiate(plan::Plan& plan, const plan::ChangeBody& changes, const std::vector<plan::StageId>& body);

}  // namespace cleave::planner
