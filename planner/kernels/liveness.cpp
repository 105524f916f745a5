#include "planner/kernels/liveness.hpp"

#include "planner/kernels/rewriting.hpp"

namespace cleave::kernels {

FreeVariables free_variables(std::span<const graph::Step> steps) {
  FreeVariables found;
  VariableSet introduced;
  const auto note_part = [&](const graph::Expression& part) {
    if (part.op == graph::Op::Variable) {
      found.used.try_emplace(part.variables[0], part.type);
    } else {
      introduced.insert(part.variables.begin(), part.variables.end());
    }
  };
  const auto note_step = [&](const graph::Step& step) {
    introduced.merge(front::bound_by(step));
    if (const graph::Expr* destination = front::destination_in(step))
      found.assigned.insert(front::assigned(*destination));
    for (const graph::Expr* expression : front::expressions_in(step)) graph::walk(*expression, note_part);
  };
  for (const graph::Step& step : steps) front::each_step(step, note_step);
  for (const graph::VariableId variable : introduced) {
    found.used.erase(variable);
    found.assigned.erase(variable);
  }
  return found;
}

VariableSet possible_aliases(const graph::Expr& value) {
  const graph::Op op = value->op;
  const bool computed = (op >= graph::Op::Convert && op <= graph::Op::Not) || op == graph::Op::Stack ||
                        op == graph::Op::Comprehension || op == graph::Op::CallKernel;
  if (!value->type.is_array() || computed) return {};
  if (op == graph::Op::Variable) return {value->variables[0]};
  VariableSet sources;
  for (const graph::Expr& operand : value->operands) sources.merge(possible_aliases(operand));
  return sources;
}

std::vector<VariableSet> Liveness::analyse(std::span<const graph::Step> steps, const VariableSet& after) {
  for (const graph::Step& step : steps) {
    if (const auto* define = std::get_if<graph::Define>(&step.action); define && define->value->type.is_array()) {
      aliases_[define->targets[0]].merge(possible_aliases(define->value));
    }
  }
  std::vector<VariableSet> live(steps.size() + 1);
  for (const graph::VariableId array : after) add(live.back(), array);
  for (std::size_t place = steps.size(); place-- > 0;) {
    live[place] = live[place + 1];
    for (const auto& [variable, type] : free_variables(steps.subspan(place, 1)).used) {
      if (type.is_array()) add(live[place], variable);
    }
  }
  return live;
}

void Liveness::add(VariableSet& live, graph::VariableId array) const {
  const auto sources = aliases_.find(array);
  if (!live.insert(array).second || sources == aliases_.end()) return;
  for (const graph::VariableId source : sources->second) add(live, source);
}

}  // namespace cleave::kernels
