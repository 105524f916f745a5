#include "runtime/checkpoint/held_back.hpp"

#include <algorithm>
#include <vector>

#include "planner/plan/in_step.hpp"

namespace cleave::checkpoint {

bool may_hold_back(const plan::Stage& stage) {
  if (stage.loop) return true;
  return stage.inputs.size() == 2 && stage.inputs[1].blocking != ir::Blocking::No && !plan::takes_sides_in_step(stage);
}

bool is_awaited(const plan::Plan& plan, std::size_t input) {
  std::vector<bool> fed(plan.stages.size());
  for (plan::StageId id = 0; id < fed.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    const auto* const read = std::get_if<plan::Read>(&stage.action);
    fed[id] = read != nullptr
                  ? read->input == input
                  : std::ranges::any_of(stage.inputs, [&](const plan::Port& port) -> bool { return fed[port.stage]; });
    if (fed[id] && may_hold_back(stage) && (stage.loop || fed[stage.inputs[1].stage])) return true;
  }
  return false;
}

}  // namespace cleave::checkpoint
