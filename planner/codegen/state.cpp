#include "planner/codegen/state.hpp"

#include <algorithm>
#include <span>

#include "planner/codegen/expression.hpp"
#include "planner/kernels/analysis/slices.hpp"
#include "planner/kernels/transforms/in_place.hpp"
#include "planner/plan/abi.h"

namespace cleave::codegen {
namespace {

/// A kernel that does more for each element gains little from a saved copy, and would lose its vectors and threads.
constexpr double max_work_for_each_element = 16;

/// The arrays that an argument may point into. A slice is passed in place.
kernels::VariableSet shared_memory(const ir::Graph& graph, const ir::Expr& argument) {
  const auto slice = kernels::as_slice(graph, kernels::under_lets(argument));
  return kernels::possible_aliases(slice ? slice->element->operands[0] : argument);
}

/// The one operand of a call that is the state, if no other can share its memory.
std::optional<std::size_t> state_operand(const ir::Graph& graph, const Routine& routine, const ir::Expression& call,
                                         ir::VariableId state) {
  const auto is_apart = [&](ir::VariableId array) {
    return array != state && (std::ranges::count(routine.inputs, array) != 0 ||
                              std::ranges::count(routine.states, array, &ir::Scan::State::variable) != 0);
  };
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < call.operands.size(); ++index) {
    const ir::Expr& operand = call.operands[index];
    if (!found && operand->op == ir::Op::Variable && operand->variables[0] == state) {
      found = index;
    } else if (!std::ranges::all_of(shared_memory(graph, operand), is_apart)) {
      return std::nullopt;
    }
  }
  return found;
}

bool call_in_place(ir::Graph& graph, const Routine& routine, ir::Expr& value, ir::VariableId state,
                   const std::vector<kernels::Cost>& costs) {
  if (value->op != ir::Op::CallKernel) return false;
  const auto operand = state_operand(graph, routine, *value, state);
  const double max_work = max_work_for_each_element * static_cast<double>(value->type.elements());
  if (!operand || costs.at(value->callee).work > max_work) return false;
  auto variant = kernels::in_place_variant(graph, value->callee, *operand);
  if (!variant) return false;
  ir::Expression call = *value;
  call.operands.erase(call.operands.begin() + static_cast<std::ptrdiff_t>(*operand));
  call.callee = graph.kernels.size();
  graph.kernels.push_back(std::move(*variant));
  value = ir::make(std::move(call));
  return true;
}

}  // namespace

plan::RecordLayout lay_out_states(const ir::Graph& graph, const Routine& routine) {
  const auto aligned = [](std::size_t bytes) { return (bytes + 7) / 8 * 8; };
  plan::RecordLayout layout;
  for (const ir::Scan::State& state : routine.states) {
    const ir::Variable& variable = graph[state.variable];
    layout.columns.push_back({{variable.name, variable.type}, layout.bytes});
    layout.bytes += variable.type.scalar == ir::Scalar::Str ? sizeof(cl_owned_text) : aligned(variable.type.bytes());
  }
  for (plan::RecordColumn& column : layout.columns) {
    if (column.field.type.optional) column.null_offset = layout.bytes++;
  }
  layout.bytes = aligned(layout.bytes);
  return layout;
}

ir::Block as_block(const std::vector<ir::RowStep>& steps) {
  ir::Block block;
  block.reserve(steps.size());
  for (const ir::RowStep& step : steps) {
    const auto* filter = std::get_if<ir::Filter>(&step);
    block.push_back(filter ? ir::Step{ir::Branch{filter->condition, {}, {}}} : ir::Step{std::get<ir::Define>(step)});
  }
  return block;
}

kernels::Lifetimes live_arrays(const Routine& routine) {
  kernels::VariableSet needed(routine.outputs.begin(), routine.outputs.end());
  for (const ir::Scan::State& state : routine.states) needed.insert(state.next);
  return kernels::Liveness().analyse(as_block(routine.steps), needed);
}

kernels::VariableSet update_states_in_place(ir::Graph& graph, Routine& routine,
                                            const std::vector<kernels::Cost>& costs) {
  const kernels::Lifetimes lifetimes = live_arrays(routine);
  std::map<ir::VariableId, ir::VariableId> state_before;
  for (const ir::Scan::State& state : routine.states) state_before.try_emplace(state.next, state.variable);
  kernels::VariableSet in_place;
  for (std::size_t index = 0; index < routine.scan_steps; ++index) {
    auto* step = std::get_if<ir::Define>(&routine.steps[index]);
    if (step == nullptr || step->targets.size() != 1 || !makes_array(step->value) || step->value->type.optional)
      continue;
    const auto state = state_before.find(step->targets[0]);
    if (state == state_before.end() || lifetimes.is_live(state->second, index + 1)) continue;
    if (is_elementwise(step->value->op) || !lifetimes.is_live(state->second, index) ||
        call_in_place(graph, routine, step->value, state->second, costs)) {
      in_place.insert(state->first);
    }
  }
  return in_place;
}

bool fails_after_scan(const Routine& routine) {
  return !routine.states.empty() && std::ranges::any_of(std::span(routine.steps).subspan(routine.scan_steps),
                                                        [](const ir::RowStep& step) { return ir::may_fault(step); });
}

bool may_spoil_state(const Routine& routine, const kernels::VariableSet& in_place) {
  // The first values are written over those of a key that has expired.
  bool has_written = routine.clock.has_value();
  const auto starts_badly = [](const ir::ScanState& state) { return ir::may_fault(state.first); };
  if (has_written && std::ranges::any_of(routine.states, starts_badly)) return true;
  for (const ir::RowStep& step : std::span(routine.steps).first(routine.scan_steps)) {
    has_written = has_written || in_place.contains(std::get<ir::Define>(step).targets[0]);
    if (has_written && ir::may_fault(step)) return true;
  }
  return false;
}

}  // namespace cleave::codegen
