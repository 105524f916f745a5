#pragma once

#include "planner/plan/plan.hpp"

namespace cleave::worker {

/// Whether a stage may keep all its rows back until its input ends.
bool may_defer(const plan::Plan& plan, plan::StageId id, bool is_live);

}  // namespace cleave::worker
