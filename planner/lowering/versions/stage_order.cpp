#include "planner/lowering/versions/stage_order.hpp"

#include <limits>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::planner {

void arrange_stages(plan::Plan& plan, const std::vector<plan::StageId>& order) {
  std::vector<plan::StageId> places(plan.stages.size(), std::numeric_limits<plan::StageId>::max());
  for (plan::StageId place = 0; place < order.size(); ++place) places[order[place]] = place;
  std::vector<plan::Stage> arranged;
  arranged.reserve(order.size());
  for (const plan::StageId id : order) {
    plan::Stage stage = std::move(plan.stages[id]);
    stage.origin = places[stage.origin];
    for (plan::Port& port : stage.inputs) {
      port.stage = places[port.stage];
      ensure(port.stage < arranged.size(), "a stage comes after those that it reads");
    }
    arranged.push_back(std::move(stage));
  }
  plan.stages = std::move(arranged);
}

plan::StageId append_unordered(plan::Plan& plan, plan::Stage stage) {
  stage.origin = plan.stages.size();
  stage.positioned = false;
  return plan.stages.emplace_back(std::move(stage)).origin;
}

}  // namespace cleave::planner
