#include "planner/lowering/driven_matches.hpp"

#include <cstddef>
#include <variant>
#include <vector>

namespace cleave::planner {
namespace {

bool keeps_only_matched_rows(const plan::Action& action) {
  if (const auto* lookup = std::get_if<plan::Lookup>(&action)) {
    return lookup->keys != 0 && lookup->unmatched == ir::Unmatched::Drop;
  }
  const auto* const without = std::get_if<plan::Without>(&action);
  return without != nullptr && without->keys != 0 && without->within;
}

}  // namespace

void drive_matches_from_right(plan::Plan& plan) {
  std::vector<std::size_t> reader_counts(plan.stages.size());
  for (const plan::Stage& stage : plan.stages) {
    for (const plan::Port& port : stage.inputs) ++reader_counts[port.stage];
  }
  for (plan::Stage& stage : plan.stages) {
    if (!stage.kept_in || stage.kept_port || !keeps_only_matched_rows(stage.action)) continue;
    plan::Stage& left = plan.stages[stage.inputs[0].stage];
    auto* const pin = std::get_if<plan::Pin>(&left.action);
    if (pin == nullptr || reader_counts[stage.inputs[0].stage] != 1) continue;
    pin->once = true;
    left.title.replace(0, pin_verb(false).size(), pin_verb(true));
    stage.kept_port = 0;
    stage.kept_in = left.kept_in;
  }
}

}  // namespace cleave::planner
