#include "runtime/worker/deferral.hpp"

#include <variant>

namespace cleave::worker {
namespace {

/// Then its input may be endless, and only its rows can end that.
bool leads_to_limit(const plan::Plan& plan, plan::StageId id) {
  for (const plan::Stage& last : plan.stages) {
    if (!std::holds_alternative<plan::Limit>(last.action)) continue;
    for (const plan::Stage* stage = &last; !stage->inputs.empty(); stage = &plan.stages[stage->inputs[0].stage]) {
      if (stage->inputs[0].stage == id) return true;
    }
  }
  return false;
}

}  // namespace

bool may_defer(const plan::Plan& plan, plan::StageId id, bool is_live) {
  const plan::Stage& stage = plan.stages[id];
  if (stage.loop || stage.inputs.empty()) return false;
  const bool waits_anyway = stage.inputs[0].blocking == ir::Blocking::Yes && !stage.inputs[0].released_by;
  return waits_anyway || (!is_live && !leads_to_limit(plan, id));
}

}  // namespace cleave::worker
