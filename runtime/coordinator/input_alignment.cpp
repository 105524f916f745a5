#include "runtime/coordinator/input_alignment.hpp"

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "planner/plan/in_step.hpp"

namespace cleave::worker {
namespace {

/// For each stage, the Read stages of the live inputs that feed it.
std::vector<std::set<plan::StageId>> live_readings(const plan::Plan& plan, const InputAlignment::Assigners& assigners) {
  std::vector<std::set<plan::StageId>> readings(plan.stages.size());
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    if (assigners.contains(id) && assigners.at(id).is_live()) readings[id].insert(id);
    for (const plan::Port& port : plan.stages[id].inputs) {
      readings[id].insert(readings[port.stage].begin(), readings[port.stage].end());
    }
  }
  return readings;
}

bool rescales_a_watermark(const plan::Stage& stage) {
  using Kind = ir::WatermarkStep::Kind;
  for (const plan::WatermarkFlow& flow : stage.watermarks) {
    for (const plan::WatermarkFlow::Source& source : flow.sources) {
      const auto rescales = [](const auto& step) { return step.kind == Kind::Multiply || step.kind == Kind::Divide; };
      if (std::ranges::any_of(source.steps, rescales)) return true;
    }
  }
  return false;
}

/// Whether the watermarks of two inputs count in the same units.
bool are_comparable(const plan::Plan& plan, plan::StageId first, plan::StageId second) {
  const auto is_time = [&](plan::StageId id) -> std::optional<bool> {
    const ir::Input& input = plan.inputs[std::get<plan::Read>(plan.stages[id].action).input];
    if (!input.watermark) return std::nullopt;
    return input.fields[input.watermark->field].type.scalar == ir::Scalar::Time;
  };
  if (!is_time(first) || is_time(first) != is_time(second)) return false;
  return *is_time(first) || std::ranges::none_of(plan.stages, rescales_a_watermark);
}

}  // namespace

InputAlignment::InputAlignment(const plan::Plan& plan, const Assigners& assigners) {
  const std::vector<std::set<plan::StageId>> readings = live_readings(plan, assigners);
  for (const plan::Stage& stage : plan.stages) {
    if (stage.inputs.size() != 2) continue;
    const std::set<plan::StageId>& rights = readings[stage.inputs[1].stage];
    if (!plan::takes_sides_in_step(stage) && !(stage.interleaves && !stage.watermarks.empty())) {
      if (stage.inputs[1].blocking == ir::Blocking::No || rights.empty()) continue;
      // The input that is behind may be held back here until the other has ended.
      partners_.clear();
      return;
    }
    for (const plan::StageId left : readings[stage.inputs[0].stage]) {
      for (const plan::StageId right : rights) {
        if (left != right && are_comparable(plan, left, right)) partners_.insert({{left, right}, {right, left}});
      }
    }
  }
}

bool InputAlignment::align(Assigners& assigners) const {
  bool changed = false;
  for (auto& entry : assigners) {
    const auto is_behind = [&](const auto& pair) {
      SplitAssigner& other = assigners.at(pair.second);
      return pair.first == entry.first && other.watermark() < entry.second.watermark() && other.has_rows_to_give();
    };
    changed |= entry.second.give_way(std::ranges::any_of(partners_, is_behind));
  }
  return changed;
}

}  // namespace cleave::worker
