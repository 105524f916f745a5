#include "planner/plan/skipping.hpp"

#include <variant>

namespace cleave::plan {

bool can_skip(const Plan& plan, StageId stage) {
  const Stage& own = plan.stages[stage];
  if (!std::holds_alternative<Compute>(own.action) && !std::holds_alternative<Explode>(own.action)) return false;
  return !plan.is_by_changes(own) && !std::holds_alternative<Unit>(plan.stages[own.inputs[0].stage].action);
}

bool is_before_limit(const Plan& plan, StageId stage) {
  for (StageId later = stage + 1; later < plan.stages.size(); ++later) {
    if (is_before_limit(plan, stage, later)) return true;
  }
  return false;
}

/// The stages from a limit's origin to the limit form one chain, so comparing ids is enough.
bool is_before_limit(const Plan& plan, StageId stage, StageId limit) {
  return std::holds_alternative<Limit>(plan.stages[limit].action) && stage < limit &&
         plan.stages[stage].origin == plan.stages[limit].origin;
}

}  // namespace cleave::plan
