#include "planner/frontend/typing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "planner/frontend/decimals.hpp"
#include "planner/frontend/exactness.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/integer_powers.hpp"

namespace cleave::frontend {
namespace {

using ir::is_number;
using ir::widens;
using Literal = Value::Literal;

bool fits(const Expr& literal, Scalar scalar) {
  if (literal->op == Op::Stack) {
    return std::ranges::all_of(literal->operands, [&](const Expr& element) { return fits(element, scalar); });
  }
  if (const std::optional<double> value = float_of(literal); value && scalar == Scalar::F32) {
    const auto narrow = static_cast<float>(*value);
    return std::isfinite(narrow) == std::isfinite(*value) && (narrow != 0 || *value == 0);
  }
  if (const std::optional<std::int64_t> value = integer_of(literal); value && scalar == Scalar::I32) {
    return std::in_range<std::int32_t>(*value);
  }
  return widens(literal->type.scalar, scalar);
}

bool can_be(const Value& value, Scalar scalar) {
  if (is_decimal(scalar)) return widens_to_decimal(value, scalar);
  if (is_decimal(value.type().scalar)) return scalar == Scalar::F64;
  if (value.literal == Literal::Number) return fits(value.expr, scalar);
  return value.is_null() || widens(value.type().scalar, scalar);
}

[[noreturn]] void mismatch(const Value& value, const Type& type, std::string_view what) {
  fail(value.span(), fmt::format("{} must be {}, but this is {}", what, ir::to_string(type), describe(value)),
       value.is_null() ? "only a type with `?` can be null" : hint_for(value.type(), type));
}

}  // namespace

std::string describe(const Value& value) { return value.is_null() ? "null" : ir::to_string(value.type()); }

std::string describe(const Values& values) {
  std::string text;
  for (const Value& value : values) {
    if (!text.empty()) text += &value == &values.back() ? " and " : ", ";
    text += describe(value);
  }
  return text;
}

Expr null_of(Type type, SourceSpan span) {
  type.optional = true;
  return ir::make({.type = std::move(type), .span = span});
}

Expr apply(Op op, Type type, SourceSpan span, std::vector<Expr> operands) {
  for (const Expr& operand : operands) type.optional |= operand->type.optional;
  return fold_call({.op = op, .type = std::move(type), .span = span, .operands = std::move(operands)});
}

std::optional<Scalar> common_scalar(const Values& values) {
  if (has_decimal(values)) return common_with_decimal(values);
  std::optional<Scalar> common;
  for (const Literal kind : {Literal::No, Literal::Number}) {
    for (const Value& value : values) {
      if (value.literal != kind || (common && can_be(value, *common))) continue;
      if (common && !widens(*common, value.type().scalar)) return std::nullopt;
      common = value.type().scalar;
    }
  }
  return common.value_or(Scalar::I64);
}

std::optional<Type> common_type(const Values& values) {
  const std::optional<Scalar> scalar = common_scalar(values);
  if (!scalar) return std::nullopt;
  Type type{*scalar};
  bool shaped = false;
  for (const Value& value : values) {
    type.optional |= value.type().optional;
    if (value.is_null()) continue;
    if (std::exchange(shaped, true) && type.shape != value.type().shape) return std::nullopt;
    type.shape = value.type().shape;
  }
  return type;
}

Expr convert(const Value& value, Scalar scalar, SourceSpan span) {
  if (value.is_null()) return null_of({scalar}, value.span());
  if (value.type().scalar == scalar) return value.expr;
  if (is_decimal(scalar) || is_decimal(value.type().scalar)) return convert_with_decimal(value, scalar, span);
  const Type type{scalar, value.type().shape};
  if (value.literal == Literal::No || value.expr->op != Op::Stack) return apply(Op::Convert, type, span, {value.expr});
  std::vector<Expr> elements;
  elements.reserve(value.expr->operands.size());
  for (const Expr& element : value.expr->operands) elements.push_back(convert({element, value.literal}, scalar, span));
  return apply(Op::Stack, type, value.span(), std::move(elements));
}

Expr widen(const Value& value, const Type& type) {
  return value.is_null() ? null_of(type, value.span()) : convert(value, type.scalar, value.span());
}

Value with_arms_for(const Value& value, Scalar scalar) {
  if (!value.choice || can_be(value, scalar)) return value;
  const auto narrowed = [&](const Value& arm) {
    const bool narrows = arm.literal == Literal::Number && fits(arm.expr, scalar);
    return narrows ? Value{convert(arm, scalar, arm.span())} : with_arms_for(arm, scalar);
  };
  const Value then = narrowed(value.choice->then);
  const Value otherwise = narrowed(value.choice->otherwise);
  if (!can_be(then, scalar) || !can_be(otherwise, scalar)) return value;
  return {choose(value.choice->condition, then, otherwise, value.span(), "the arms of this `if`")};
}

Expr coerce(const Value& written, const Type& type, std::string_view what) {
  const Value value = with_arms_for(written, type.scalar);
  if (!can_be(value, type.scalar) || (value.type().optional && !type.optional) ||
      (!value.is_null() && value.type().shape != type.shape)) {
    mismatch(value, type, what);
  }
  Expr widened = widen(value, type);
  if (widened->type == type) return widened;
  const SourceSpan span = value.span();
  return apply(Op::If, type, span, {constant(Scalar::Bool, std::int64_t{1}, span), widened, null_of(type, span)});
}

Expr coerce_scalar(const Value& value, Scalar scalar, std::string_view what) {
  if (!can_be(value, scalar) || value.type().is_array()) mismatch(value, {scalar}, what);
  return widen(value, {scalar});
}

Expr settle(const Value& value) {
  if (value.is_null())
    fail(value.span(), "nothing gives this null a type",
         "declare one, as in `x: f64? = null`, or write `if false then 0.0 else null`");
  return value.expr;
}

Expr choose(const Expr& condition, const Value& then, const Value& otherwise, SourceSpan span, std::string_view what) {
  if (then.is_null()) settle(otherwise);
  const std::optional<Type> type = common_type({then, otherwise});
  if (!type) {
    fail(span, fmt::format("{} are {}", what, describe({then, otherwise})),
         hint_for_pair(then.type(), otherwise.type(), "convert one to the type of the other"));
  }
  return fold({.op = Op::If,
               .type = *type,
               .span = span,
               .operands = {condition, widen_exactly(then, *type), widen_exactly(otherwise, *type)}});
}

std::int64_t constant_integer(const Value& value, std::string_view what) {
  const Expr integer = coerce(with_integer_powers(value), {Scalar::I64}, what);
  if (const std::optional<std::int64_t> known = integer_of(integer)) return *known;
  if (!integer->operands.empty() &&
      std::ranges::all_of(
          integer->operands,
          [](const Expr& operand) { return ir::is_number(operand->type.scalar) && operand->op == Op::Constant; }) &&
      is_elementwise(integer->op) && is_range_checked(integer->op)) {
    fail(value.span(), fmt::format("{} cannot be computed", what), "it overflows, or divides by zero");
  }
  ir::walk(integer, [&](const ir::Expression& inner) {
    if (inner.op != Op::Counter) return;
    fail(inner.span, fmt::format("{} must be a constant, and a loop counter is not", what),
         "use arithmetic on literals, params and sizes");
  });
  fail(value.span(), fmt::format("{} must be a constant", what), "use arithmetic on literals, params and sizes");
}

std::int64_t constant_duration(const Value& value, std::string_view what) {
  if (value.type() != Type{Scalar::Duration}) {
    fail(value.span(), fmt::format("{} must be a duration, but this is {}", what, describe(value)),
         "give it a unit, as in `5m`");
  }
  const std::optional<std::int64_t> known = integer_of(value.expr);
  if (!known) fail(value.span(), fmt::format("{} must be a constant", what), "use literals and params");
  if (*known < 0) fail(value.span(), fmt::format("{} is negative", what), "remove the sign");
  return *known;
}

std::int64_t constant_count(const Value& value, std::string_view what) {
  const std::int64_t count = constant_integer(value, what);
  if (count < 0) fail(value.span(), fmt::format("{} is {}", what, count), "it cannot be negative");
  return count;
}

Type array_of(Type element, const std::vector<std::int64_t>& leading, SourceSpan span) {
  constexpr std::int64_t max_elements = std::int64_t{1} << 31;
  constexpr std::size_t max_dimensions = 32;
  if (element.optional ||
      !(is_number(element.scalar) || is_decimal(element.scalar) || element.scalar == Scalar::Bool)) {
    fail(span, fmt::format("an array cannot hold {}", ir::to_string(element)),
         element.optional ? "replace null with `??`" : "it holds bool or numbers");
  }
  element.shape.insert(element.shape.begin(), leading.begin(), leading.end());
  if (element.shape.size() > max_dimensions) {
    fail(span, fmt::format("an array has at most {} dimensions", max_dimensions), "merge some of them");
  }
  // An extent of 0 counts as 1, since the strides of an empty array must not overflow either.
  std::int64_t room = max_elements;
  for (const std::int64_t extent : element.shape) room /= std::max<std::int64_t>(extent, 1);
  if (room == 0) {
    fail(span, fmt::format("{} is too large: an array has at most 2^31 elements", ir::to_string(element)),
         "spread the data over several rows");
  }
  return element;
}

}  // namespace cleave::frontend
