#include "planner/passes/filters/predicates.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

#include "planner/ir/folding.hpp"
#include "planner/kernels/analysis/queries.hpp"
#include "planner/kernels/transforms/rewriting.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

bool has_optional_operand(const Expression& expression) {
  return std::ranges::any_of(expression.operands, [](const Expr& operand) { return operand->type.optional; });
}

Expr negation_of(const Expr& condition) {
  if (condition->op == Op::Not) return condition->operands[0];
  return make({.op = Op::Not, .type = condition->type, .span = condition->span, .operands = {condition}});
}

void add_conjuncts(const Expr& condition, std::vector<Expr>& found) {
  if (condition->op == Op::Not && condition->operands[0]->op == Op::Or && !may_fault(condition)) {
    // The tests of a list stay together, so that they can become a search.
    const std::vector<Expr>& sides = condition->operands[0]->operands;
    if (kernels::free_variables(sides[0]) != kernels::free_variables(sides[1])) {
      for (const Expr& side : sides) add_conjuncts(negation_of(side), found);
      return;
    }
  }
  // The right side of an `and` also meets the rows in which the left is null.
  if (condition->op == Op::And && !(condition->operands[0]->type.optional && may_fault(condition->operands[1]))) {
    for (const Expr& side : condition->operands) add_conjuncts(side, found);
  } else {
    found.push_back(condition);
  }
}

/// False once it has met a part that may fault, since no later part says anything of the rows that do.
bool add_preconditions(const Expr& condition, std::vector<Expr>& found) {
  if (condition->op == Op::And) {
    return add_preconditions(condition->operands[0], found) && add_preconditions(condition->operands[1], found);
  }
  if (is_movable(condition) && condition->type.optional) {
    found.push_back(make({.op = Op::Coalesce,
                          .type = {Scalar::Bool},
                          .span = condition->span,
                          .operands = {condition, truth_value(true)}}));
  } else if (is_movable(condition)) {
    found.push_back(condition);
  }
  return !may_fault(condition);
}

/// Whether an operation can give null, now that its operands have changed.
bool can_give_null(const Expression& changed, const Expression& old) {
  const std::vector<Expr>& operands = changed.operands;
  switch (changed.op) {
    case Op::IsNull:
    case Op::Try: return old.type.optional;
    case Op::If: return operands[1]->type.optional || operands[2]->type.optional;
    case Op::Coalesce: return operands[1]->type.optional;
    default: break;
  }
  const auto& signature = info(changed.op).signature;
  return has_optional_operand(changed) || (signature && signature->nullable) ||
         (old.type.optional && !has_optional_operand(old));
}

Expr fold_with_nulls(Expression expression) {
  const std::vector<Expr>& operands = expression.operands;
  if (is_function(expression.op) && std::ranges::any_of(operands, is_null_constant)) {
    return make({.type = expression.type, .span = expression.span});
  }
  if (expression.op == Op::IsNull && (is_null_constant(operands[0]) || !operands[0]->type.optional)) {
    return truth_value(is_null_constant(operands[0]));
  }
  if (expression.op == Op::Coalesce && is_null_constant(operands[0])) return operands[1];
  if (expression.op == Op::Coalesce && !operands[0]->type.optional) return operands[0];
  if (expression.op == Op::If && operands[0]->op == Op::Constant) {
    return operands[constant_as<std::int64_t>(operands[0]).value_or(0) != 0 ? 1 : 2];
  }
  return fold(std::move(expression));
}

Expr bind_once(Graph& graph, const Expr& body, VariableId variable, const Expr& value, Replacements replacements) {
  if (value->operands.empty()) {
    replacements[variable] = value;
    return substitute(graph, body, replacements);
  }
  const VariableId name = graph.add({graph[variable].name, value->type});
  replacements[variable] = graph.read(name, value->span);
  const Expr inner = substitute(graph, body, replacements);
  return make(
      {.op = Op::Let, .type = inner->type, .span = body->span, .operands = {value, inner}, .variables = {name}});
}

}  // namespace

std::size_t count_parts(const Expr& expression) {
  std::size_t count = 0;
  walk(expression, [&](const Expression& /*part*/) { ++count; });
  return count;
}

bool is_movable(const Expr& expression) {
  constexpr std::size_t most_parts = 4000;
  const auto is_open_ended = [](const Expression& part) {
    return is_loop_or_call(part) || part.op == Op::CallExtern || part.op == Op::Counter;
  };
  return !may_fault(expression) && !has_part(expression, is_open_ended) && count_parts(expression) <= most_parts;
}

int expense_of(const Expr& expression) {
  const auto is_costly = [](const Expression& part) {
    return info(part.op).cost >= costs::library || part.op == Op::Contains || part.op == Op::Matches;
  };
  if (has_part(expression, is_costly)) return 2;
  return has_part(expression, [](const Expression& part) { return part.type.scalar == Scalar::Str; }) ? 1 : 0;
}

std::vector<Expr> conjuncts_of(const Expr& condition) {
  std::vector<Expr> found;
  add_conjuncts(condition, found);
  return found;
}

std::vector<Expr> preconditions_of(const Expr& condition) {
  std::vector<Expr> found;
  add_preconditions(condition, found);
  return found;
}

Expr connect(Op op, std::span<const Expr> conditions) {
  if (conditions.size() == 1) return conditions[0];
  const std::size_t half = conditions.size() / 2;
  Expression both{.op = op,
                  .type = {Scalar::Bool},
                  .span = conditions[0]->span,
                  .operands = {connect(op, conditions.first(half)), connect(op, conditions.subspan(half))}};
  both.type.optional = has_optional_operand(both);
  return make(std::move(both));
}

Expr implied_for(const Expr& condition, const VariableSet& columns) {
  if (condition->op != Op::And && condition->op != Op::Or) {
    const auto is_there = [&](VariableId read) { return columns.contains(read); };
    return std::ranges::all_of(kernels::free_variables(condition), is_there) ? condition : nullptr;
  }
  const std::vector<Expr> sides{implied_for(condition->operands[0], columns),
                                implied_for(condition->operands[1], columns)};
  if (sides == condition->operands) return condition;
  if (sides[0] && sides[1]) return kernels::same(sides[0], sides[1]) ? sides[0] : connect(condition->op, sides);
  if (condition->op == Op::Or) return nullptr;
  return sides[0] ? sides[0] : sides[1];
}

Expr substitute(Graph& graph, const Expr& expression, const Replacements& replacements) {
  if (expression->op == Op::Variable) {
    const auto found = replacements.find(expression->variables[0]);
    return found == replacements.end() ? expression : found->second;
  }
  if (expression->op == Op::Let) {
    const Expr value = substitute(graph, expression->operands[0], replacements);
    return bind_once(graph, expression->operands[1], expression->variables[0], value, replacements);
  }
  Expression changed = *expression;
  for (Expr& operand : changed.operands) operand = substitute(graph, operand, replacements);
  if (changed.operands == expression->operands) return expression;
  changed.type.optional = can_give_null(changed, *expression);
  return fold_with_nulls(std::move(changed));
}

Expr inline_value(Graph& graph, const Expr& expression, VariableId variable, const Expr& value) {
  constexpr std::size_t few_parts = 4;
  std::size_t uses = 0;
  walk(expression, [&](const Expression& part) { uses += part.op == Op::Variable && part.variables[0] == variable; });
  const Expr own = kernels::Copier(graph).copy(value);
  if (uses > 1 && (count_parts(own) > few_parts || expense_of(own) > 1)) {
    return bind_once(graph, expression, variable, own, {});
  }
  return substitute(graph, expression, {{variable, own}});
}

bool is_null_constant(const Expr& expression) {
  return expression->op == Op::Constant && std::holds_alternative<std::monostate>(expression->constant);
}

Expr truth_value(bool value) { return make({.type = {Scalar::Bool}, .constant = std::int64_t{value}}); }

bool is_never_true(const Expr& condition) {
  switch (condition->op) {
    case Op::Constant: return constant_as<std::int64_t>(condition).value_or(0) == 0;
    case Op::And: return std::ranges::any_of(condition->operands, is_never_true);
    case Op::Or: return std::ranges::all_of(condition->operands, is_never_true);
    default: return false;
  }
}

}  // namespace cleave::passes
