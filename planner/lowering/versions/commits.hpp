#pragma once

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// A table is edited in place, so it has one version at a time. This lets a round read several in turn: the edits that
/// lead to one are applied once the readers of the last have ended. A reader that comes too late for that gets a
/// mirror.
void add_table_commits(plan::Plan& plan);

}  // namespace cleave::planner
