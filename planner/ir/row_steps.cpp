#include "planner/ir/row_steps.hpp"

#include <optional>
#include <utility>

#include "planner/ir/monotone.hpp"

namespace cleave::ir {
namespace {

void add_evaluation(const Expr& expression, StepEffects& effects) {
  walk(expression, [&](const Expression& part) {
    if (part.op == Op::Variable) effects.reads.push_back(part.variables[0]);
  });
  effects.may_fault = effects.may_fault || may_fault(expression);
}

bool is_true_constant(const Expression& expression) {
  return expression.op == Op::Constant && expression.constant == Constant(std::int64_t{1});
}

void add_definition(const Define& step, StepEffects& effects) {
  add_evaluation(step.value, effects);
  effects.binds = std::move(effects.binds) + step.targets;
  const Expression* value = step.value.get();
  // Declaring a copy optional wraps it in an `if true`.
  while (value->op == Op::If && is_true_constant(*value->operands[0])) value = value->operands[1].get();
  if (value->op == Op::Variable) {
    effects.copies.push_back({value->variables[0], step.targets[0]});
  } else if (std::optional<Derived> derived = as_monotone(*value, step.targets[0])) {
    effects.derived.push_back(*std::move(derived));
  }
}

}  // namespace

const Expr& expression_of(const RowStep& step) {
  const auto* define = std::get_if<Define>(&step);
  return define != nullptr ? define->value : std::get<Filter>(step).condition;
}

bool may_fault(const RowStep& step) { return may_fault(expression_of(step)); }

StepEffects effects_of(const std::vector<RowStep>& steps) {
  StepEffects effects;
  for (const RowStep& step : steps) {
    const auto* define = std::get_if<Define>(&step);
    define != nullptr ? add_definition(*define, effects) : add_evaluation(expression_of(step), effects);
  }
  return effects;
}

StepEffects effects_of(const std::vector<ScanState>& states, const std::vector<Define>& steps) {
  StepEffects effects;
  for (const ScanState& state : states) {
    add_evaluation(state.first, effects);
    effects.reads.push_back(state.next);
    effects.binds.push_back(state.variable);
  }
  for (const Define& step : steps) add_definition(step, effects);
  return effects;
}

}  // namespace cleave::ir
