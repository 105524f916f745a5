#pragma once

#include <set>
#include <string>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Gives each shard whole row groups of these outputs, if they are ordered:
///
///   rows -> RunningCount of their weights -> exchange by blocks -> Write
///
/// A shard that has all the rows, and never resumes, needs neither: it finds the same groups as it writes.
void deal_row_groups(plan::Plan& plan, const std::set<std::string>& outputs);

}  // namespace cleave::planner
