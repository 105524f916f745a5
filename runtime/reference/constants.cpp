#include "runtime/reference/constants.hpp"

#include <algorithm>
#include <utility>

#include "runtime/reference/evaluator.hpp"

namespace cleave::reference {
namespace {

ir::Constant as_constant(const Value& value) {
  if (value.is_integer()) return value.integer();
  if (value.is_real()) return value.real();
  return value.is_text() ? ir::Constant(value.text()) : ir::Constant();
}

/// Computes once what is the same in every row, and numbers the variables from 0, so that they need few slots.
ir::Expr prepare_for_rows(const ir::Expr& expression, std::map<ir::VariableId, ir::VariableId>& slots) {
  ir::Expression prepared = *expression;
  for (ir::VariableId& variable : prepared.variables) {
    variable = slots.try_emplace(variable, static_cast<ir::VariableId>(slots.size())).first->second;
  }
  for (ir::Expr& operand : prepared.operands) operand = prepare_for_rows(operand, slots);
  const auto is_constant = [](const ir::Expr& operand) { return operand->op == Op::Constant; };
  const bool folds = is_function(prepared.op) && std::ranges::all_of(prepared.operands, is_constant);
  const ir::Expr result = ir::make(std::move(prepared));
  const std::optional<ir::Constant> value = folds ? evaluate_constant(result) : std::nullopt;
  return value ? ir::make({.type = result->type, .constant = *value}) : result;
}

}  // namespace

std::optional<ir::Constant> evaluate_constant(const ir::Expr& expression) try {
  const ir::Graph empty;
  return as_constant(Evaluator(empty).evaluate(expression));
} catch (const Stop&) {
  return std::nullopt;
}

std::vector<ir::Constant> evaluate_rows(const ir::Expr& expression,
                                        const std::map<ir::VariableId, const std::vector<ir::Constant>*>& columns,
                                        std::size_t rows) {
  // Each fault costs an exception, so after a few the other rows are left null.
  std::size_t faults_left = 16;
  std::map<ir::VariableId, ir::VariableId> slots;
  const ir::Expr prepared = prepare_for_rows(expression, slots);
  ir::Graph graph;
  graph.variables.resize(slots.size());
  Evaluator evaluator(graph);
  std::vector<ir::Constant> values(rows);
  for (std::size_t row = 0; row < rows && faults_left != 0; ++row) {
    for (const auto& [variable, column] : columns) evaluator[slots.at(variable)] = constant_value((*column)[row]);
    try {
      values[row] = as_constant(evaluator.evaluate(prepared));
    } catch (const Stop&) {
      --faults_left;
    }
  }
  return values;
}

}  // namespace cleave::reference
