#include "planner/lowering/changes/forms.hpp"

#include <algorithm>
#include <variant>

namespace cleave::planner {
namespace {

StageKind kind_of_group(const plan::Group& group) {
  const bool is_ordered = std::ranges::any_of(
      group.aggregates, [](const plan::Aggregate& aggregate) { return ir::needs_order(aggregate.reducer); });
  return is_ordered ? StageKind::Whole : StageKind::Keyed;
}

}  // namespace

StageKind kind_of(const plan::Stage& stage) {
  using namespace plan;
  using enum StageKind;
  return std::visit(
      ir::Overloaded{[](const Compute& compute) {
                       if (compute.scans) return Whole;
                       return compute.reads_counter ? Counted : Linear;
                     },
                     [](const Exchange& exchange) { return exchange.route == Route::Blocks ? Whole : Linear; },
                     [](const Group& group) { return kind_of_group(group); },
                     [](const GroupCombiner& combiner) { return kind_of_group(combiner.group); },
                     []<class Kind>(const Kind&) {
                       if (ir::is_one_of<Kind, Carry, Pin>) return Source;
                       if (ir::is_one_of<Kind, Next, Emit>) return Sink;
                       if (ir::is_one_of<Kind, Explode, Assert, Union>) return Linear;
                       if (ir::is_one_of<Kind, Join, Lookup, Without, Distinct>) return Keyed;
                       const bool starts_anew =
                           ir::is_one_of<Kind, Unit, Range, Number, Take, Window, Quorum, Sort, Renumber, Stack, Edges,
                                         Halo, Rolling, IntervalJoin, IntervalWithout, AsOfLookup>;
                       return starts_anew ? Whole : Foreign;
                     }},
      stage.action);
}

bool is_dropped_combiner(const plan::Stage& stage) {
  const auto* const distinct = std::get_if<plan::Distinct>(&stage.action);
  return std::holds_alternative<plan::GroupCombiner>(stage.action) || (distinct != nullptr && distinct->combiner);
}

bool emits_accumulators(const std::vector<plan::Stage>& stages, plan::StageId id) {
  const auto* const exchange = std::get_if<plan::Exchange>(&stages[id].action);
  if (exchange != nullptr && exchange->combined) id = stages[id].inputs[0].stage;
  return std::holds_alternative<plan::GroupCombiner>(stages[id].action);
}

std::vector<plan::StageId> stages_of_loop(const plan::Plan& plan, std::size_t loop) {
  std::vector<plan::StageId> body;
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    const bool emits =
        std::holds_alternative<plan::Emit>(stage.action) && plan.stages[stage.inputs[0].stage].loop == loop;
    if (emits || stage.loop == loop) body.push_back(id);
  }
  return body;
}

std::vector<bool> find_differentiable(const plan::Plan& plan, const std::vector<plan::StageId>& body) {
  std::vector<bool> by_changes(plan.stages.size());
  // A stage whose inputs are all whole stays so, since finding their changes would cost more than it does.
  const auto spares_rows = [&](const plan::Port& port) {
    const auto* const pin = std::get_if<plan::Pin>(&plan.stages[port.stage].action);
    return by_changes[port.stage] || (pin != nullptr && !pin->once);
  };
  for (const plan::StageId id : body) {
    const plan::Stage& stage = plan.stages[id];
    const StageKind kind = kind_of(stage);
    const bool can = kind == StageKind::Linear || kind == StageKind::Keyed;
    by_changes[id] =
        std::holds_alternative<plan::Carry>(stage.action) || (can && std::ranges::any_of(stage.inputs, spares_rows));
  }
  return by_changes;
}

}  // namespace cleave::planner
