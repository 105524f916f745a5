#include "planner/frontend/expressions.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "planner/frontend/builtins.hpp"
#include "planner/frontend/decimals.hpp"
#include "planner/frontend/exactness.hpp"
#include "planner/frontend/functions.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/integer_powers.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/membership.hpp"
#include "planner/frontend/params.hpp"
#include "planner/frontend/signatures.hpp"
#include "planner/frontend/subscripts.hpp"

namespace cleave::frontend {
namespace {

using syntax::Form;
using Literal = Value::Literal;

Expr placed(const Expr& expression, SourceSpan span) {
  ir::Expression copy = *expression;
  copy.span = span;
  return ir::make(std::move(copy));
}

Value literal(const syntax::Expression& literal) {
  if (std::holds_alternative<std::monostate>(literal.constant)) return {null_of({}, literal.span), Literal::Null};
  return {.expr = constant(literal.scalar, literal.constant, literal.span),
          .literal = ir::is_number(literal.scalar) ? Literal::Number : Literal::No,
          .exact = ir::is_float(literal.scalar) ? exact_literal(literal.text, literal.span) : nullptr};
}

/// The value of a name, which may be a box that does not start at zero.
Value named(Scope& scope, const syntax::Expression& name) {
  if (const Param* param = scope.param(name.text)) {
    return {placed(param->value->op == Op::Constant ? param->value : param_value(scope.context, *param), name.span)};
  }
  return {placed(scope.binding({name.text, name.span}).value, name.span)};
}

Value whole_value(Scope& scope, const syntax::Expression& name) {
  Value value = named(scope, name);
  if (value.expr->op == Op::Variable && !scope.context.graph[value.expr->variables[0]].origin.empty()) {
    fail(name.span, fmt::format("`{}` does not start at index 0, so it cannot be used whole", name.text),
         "give it subscripts");
  }
  return value;
}

Value negation(Scope& scope, const syntax::Expression& whole) {
  const Value operand = check_expression(scope, whole.operands[0]);
  const Expr negated = apply_generic(Op::Negate, "-", {operand}, whole.span);
  return {.expr = negated,
          .literal = negated->op == Op::Constant ? operand.literal : Literal::No,
          .exact = exact_result(Op::Negate, {operand}, whole.span)};
}

Value null_test(Scope& scope, const syntax::Expression& whole) {
  return {ir::make({.op = Op::IsNull,
                    .type = {Scalar::Bool},
                    .span = whole.span,
                    .operands = {check_expression(scope, whole.operands[0]).expr}})};
}

Expr coalesce(const Values& operands, SourceSpan span) {
  if (operands[0].is_null()) settle(operands[1]);
  std::optional<Type> type = common_type(operands);
  if (!type) {
    fail(span, fmt::format("cannot apply `??` to {}", describe(operands)),
         hint_for_pair(operands[0].type(), operands[1].type(), "convert one to the type of the other"));
  }
  Expr left = widen_exactly(operands[0], *type);
  if (!left->type.optional) return left;
  type->optional = operands[1].type().optional;
  return ir::make(
      {.op = Op::Coalesce, .type = *type, .span = span, .operands = {left, widen_exactly(operands[1], *type)}});
}

Value binary(Scope& scope, const syntax::Expression& whole) {
  if (whole.op == Op::And || whole.op == Op::Or) {
    return {apply(whole.op, {Scalar::Bool}, whole.span,
                  {check_condition(scope, whole.operands[0]), check_condition(scope, whole.operands[1])})};
  }
  const Values operands = check_expressions(scope, whole.operands);
  if (whole.op == Op::Coalesce) return {coalesce(operands, whole.span)};
  return {.expr = apply_generic(whole.op, whole.text, operands, whole.span),
          .exact = exact_result(whole.op, operands, whole.span)};
}

Value inversion(Scope& scope, const syntax::Expression& whole) {
  return {apply(Op::Not, {Scalar::Bool}, whole.span, {check_condition(scope, whole.operands[0])})};
}

Value conditional(Scope& scope, const syntax::Expression& whole) {
  const Expr condition = check_condition(scope, whole.operands[0]);
  const Value then = check_expression(scope, whole.operands[1]);
  const Value otherwise = check_expression(scope, whole.operands[2]);
  const auto between = [&](const Values& arms) {
    return choose(condition, arms[0], arms[1], whole.span, "the arms of this `if`");
  };
  const std::optional<Values> exact = exact_operands({then, otherwise});
  return {.expr = between({then, otherwise}),
          .choice = std::make_shared<const Choice>(Choice{condition, then, otherwise}),
          .exact = exact ? between(*exact) : nullptr};
}

Value call(Scope& scope, const syntax::Expression& whole) {
  Function* function = scope.function(whole.text);
  return {function ? call_function(scope, *function, whole, 1) : call_builtin(scope, whole)};
}

Value subscript(Scope& scope, const syntax::Expression& whole) {
  const syntax::Expr& base = whole.operands[0];
  const bool is_name = base->form == Form::Name;
  const Value array = is_name ? named(scope, *base) : check_expression(scope, base);
  return {check_subscripted(scope, array, std::span(whole.operands).subspan(1), is_name ? base->span : whole.span)};
}

Value array_from(const Values& elements, const syntax::Expression& whole) {
  const std::optional<Type> element = common_type(elements);
  if (!element) {
    const auto odd = std::ranges::find_if(elements, [&](const Value& one) { return !common_type({elements[0], one}); });
    const Value& other = odd == elements.end() ? elements.back() : *odd;
    fail(other.span(), fmt::format("this array mixes {}", describe({elements[0], other})),
         "its elements must have one type");
  }
  const Type type = array_of(*element, {static_cast<std::int64_t>(elements.size())}, whole.span);
  std::vector<Expr> operands;
  bool all_literal = true;
  for (const Value& value : elements) {
    operands.push_back(widen_exactly(value, *element));
    all_literal &= value.literal == Literal::Number;
  }
  return {apply(Op::Stack, type, whole.span, std::move(operands)), all_literal ? Literal::Number : Literal::No};
}

Value array(Scope& scope, const syntax::Expression& whole) {
  const Values elements = check_expressions(scope, whole.operands);
  Value value = array_from(elements, whole);
  if (const std::optional<Values> exact = exact_operands(elements)) value.exact = array_from(*exact, whole).expr;
  return value;
}

Value comprehension(Scope& scope, const syntax::Expression& whole) {
  const ValueBlock block(scope.values);
  const Box box = check_box(scope, whole.indexes);
  const Expr element = settle(check_expression(scope, whole.operands[0]));
  ir::Expression result{.op = Op::Comprehension,
                        .type = array_of(element->type, box.shape, whole.span),
                        .span = whole.span,
                        .operands = {element},
                        .origin = box.origin};
  for (const ir::Index& index : box.indexes) result.variables.push_back(index.variable);
  return {ir::make(std::move(result))};
}

Expr call_with_results(Scope& scope, const syntax::Assign& assign) {
  Function* function = assign.value->form == Form::Call ? scope.function(assign.value->text) : nullptr;
  if (!function) {
    fail(assign.value->span, fmt::format("this gives one value, not {}", assign.targets.size()),
         "only a call of a kernel gives several");
  }
  return call_function(scope, *function, *assign.value, assign.targets.size());
}

Value single_value(Scope& scope, const syntax::Assign& assign) {
  if (!assign.type) return check_expression(scope, assign.value);
  const Type type = check_type(scope, *assign.type);
  return {coerce(check_expression(scope, assign.value), type, fmt::format("`{}`", assign.targets[0].text))};
}

}  // namespace

Value check_expression(Scope& scope, const syntax::Expr& expression) {
  const syntax::Expression& whole = *expression;
  const Nesting nesting(scope.context.depth, whole.span, 1 + whole.indexes.size());
  if (scope.context.expressions_left-- == 0) {
    fail(whole.span, "the program grows too large once its functions and params are written out",
         "turn a much used `fn` into a kernel, which is called rather than copied");
  }
  switch (whole.form) {
    case Form::Literal: return literal(whole);
    case Form::Name: return whole_value(scope, whole);
    case Form::Self:
      check_self_allowed(scope, whole.span);
      return {ir::make({.op = Op::Self, .type = {Scalar::I64}, .span = whole.span})};
    case Form::Negate: return negation(scope, whole);
    case Form::Not: return inversion(scope, whole);
    case Form::IsNull: return null_test(scope, whole);
    case Form::Binary: return binary(scope, whole);
    case Form::In: return {check_membership(scope, whole)};
    case Form::If: return conditional(scope, whole);
    case Form::Call: return call(scope, whole);
    case Form::Subscript: return subscript(scope, whole);
    case Form::Array: return array(scope, whole);
    case Form::Comprehension: return comprehension(scope, whole);
    case Form::Range: break;
  }
  throw InternalError("unknown form of expression");
}

Values check_expressions(Scope& scope, const std::vector<syntax::Expr>& expressions) {
  Values values;
  values.reserve(expressions.size());
  for (const syntax::Expr& expression : expressions) values.push_back(check_expression(scope, expression));
  return values;
}

Expr check_condition(Scope& scope, const syntax::Expr& expression) {
  return coerce_scalar(check_expression(scope, expression), Scalar::Bool, "a condition");
}

Type check_type(Scope& scope, const syntax::Type& type) {
  std::vector<std::int64_t> shape;
  for (const Value& extent : check_expressions(scope, type.shape)) shape.push_back(constant_count(extent, "an extent"));
  Type checked = shape.empty() ? Type{type.scalar} : array_of({type.scalar}, shape, type.span);
  checked.optional = type.optional;
  return checked;
}

ir::Index check_index(Scope& scope, const syntax::Index& index, bool optional) {
  const auto bound = [&](const syntax::Expr& expression) {
    const Value value = with_integer_powers(check_expression(scope, expression));
    return coerce(value, {Scalar::I64, {}, optional && value.type().optional}, "a bound");
  };
  Expr begin = bound(index.begin);
  Expr end = bound(index.end);
  return {scope.declare(index.name, {Scalar::I64}), std::move(begin), std::move(end), index.reverse};
}

Box check_box(Scope& scope, const std::vector<syntax::Index>& indexes) {
  Box box;
  for (const syntax::Index& written : indexes) {
    const ir::Index& index = box.indexes.emplace_back(check_index(scope, written));
    const std::int64_t begin = constant_integer({index.begin}, "a bound of an array");
    const std::int64_t end = constant_integer({index.end}, "a bound of an array");
    std::int64_t extent = 0;
    if (end > begin && __builtin_sub_overflow(end, begin, &extent)) extent = INT64_MAX;
    box.origin.push_back(begin);
    box.shape.push_back(extent);
  }
  return box;
}

Assigned check_assign(Scope& scope, const syntax::Assign& assign) {
  if (assign.targets.size() == 1) {
    const Expr value = settle(single_value(scope, assign));
    return {value, {value->type}};
  }
  Assigned assigned{call_with_results(scope, assign), {}};
  const ir::Graph& graph = scope.context.graph;
  for (const VariableId result : graph.kernels[assigned.value->callee].results) {
    assigned.types.push_back(graph[result].type);
  }
  return assigned;
}

Values check_assign_apart(Scope& scope, const syntax::Assign& assign) {
  if (assign.targets.size() == 1) return {single_value(scope, assign)};
  Values values;
  for (std::size_t result = 0; result < assign.targets.size(); ++result) {
    values.push_back({one_result(scope.context.graph, call_with_results(scope, assign), result)});
  }
  return values;
}

}  // namespace cleave::frontend
