#pragma once

#include "planner/plan/plan.hpp"

namespace cleave::plan {

/// Whether `--skip-failures` drops the rows that fail in a stage. The bounds of a range or a loop are no row, and a
/// round by changes that meets a failure is run again as a whole one.
bool can_skip(const Plan& plan, StageId stage);

/// Whether the rows of a stage go to a Limit, and so count only as far as that takes them.
bool is_before_limit(const Plan& plan, StageId stage);
bool is_before_limit(const Plan& plan, StageId stage, StageId limit);

}  // namespace cleave::plan
