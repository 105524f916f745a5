#include "planner/plan/in_step.hpp"

#include <algorithm>
#include <vector>

namespace cleave::plan {
namespace {

bool depends_on_held_rows(const Plan& plan, const Stage& stage) {
  if (stage.inputs.empty()) return false;
  const Port& port = stage.inputs[0];
  const std::size_t sender = plan.stages[port.stage].location;
  if (sender != stage.location) return plan.locations[sender].members > 1 && !stage.watermarks.empty();
  if (!port.released_by || port.holding == ir::Holding::No) return false;
  if (stage.inputs.size() == 2) return takes_sides_in_step(stage);
  return std::ranges::any_of(stage.watermarks, [&](const WatermarkFlow& flow) {
    return port.columns[flow.sources.at(0).column] != port.columns[*port.released_by];
  });
}

}  // namespace

bool takes_sides_in_step(const Stage& stage) {
  return stage.inputs.size() == 2 && stage.inputs[1].released_by && stage.inputs[1].blocking != ir::Blocking::IfItEnds;
}

bool advances_unevenly(const Plan& plan, StageId stage) {
  std::vector<bool> feeds(stage + 1);
  feeds[stage] = true;
  for (StageId id = stage + 1; id-- > 0;) {
    if (!feeds[id]) continue;
    if (depends_on_held_rows(plan, plan.stages[id])) return true;
    for (const Port& port : plan.stages[id].inputs) feeds[port.stage] = true;
  }
  return false;
}

}  // namespace cleave::plan
