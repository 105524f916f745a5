#include "planner/frontend/decimals.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "planner/ir/decimal.hpp"

namespace cleave::frontend {
namespace {

using ir::decimal_of;
using ir::power_of_ten;

/// A decimal or an integer in place of anything that is made of literals.
Value as_exact(const Value& value) { return value.exact ? Value{value.exact} : value; }

bool is_exact(const Value& value) {
  return value.exact || is_decimal(value.type().scalar) || is_integer(value.type().scalar);
}

int digits_of(const Value& value) { return scale_of(as_exact(value).type().scalar); }

int most_digits(const Values& values) {
  int most = 0;
  for (const Value& value : values) most = std::max(most, digits_of(value));
  return most;
}

Expr retyped(const Expr& value, Scalar scalar) {
  if (value->type.scalar == scalar) return value;
  if (value->op == Op::Retype && value->operands[0]->type.scalar == scalar) return value->operands[0];
  return apply(Op::Retype, {scalar, value->type.shape}, value->span, {value});
}

Expr with_power(Op op, const Expr& units, int digits, SourceSpan span) {
  if (digits == 0) return units;
  return apply(op, {Scalar::I64, units->type.shape}, span, {units, constant(Scalar::I64, power_of_ten(digits), span)});
}

/// The units of an exact value at a scale that is no less than its own.
Expr units_at(const Value& value, int scale, SourceSpan span) {
  return with_power(Op::Multiply, units_of(as_exact(value).expr), scale - digits_of(value), span);
}

/// The units of an exact value at any scale, if it is a constant that has such.
std::optional<std::int64_t> constant_units(const Value& value, int scale,
                                           ir::ExtraDigits extra = ir::ExtraDigits::Refuse) {
  const std::optional<std::int64_t> units = is_exact(value) ? integer_of(as_exact(value).expr) : std::nullopt;
  return units ? ir::rescale(*units, digits_of(value), scale, extra) : std::nullopt;
}

Expr to_decimal(const Value& value, Scalar decimal, SourceSpan span) {
  const int scale = scale_of(decimal);
  const Type type{decimal, value.type().shape};
  const auto* const text = std::get_if<std::string>(&value.expr->constant);
  const std::optional<std::int64_t> known = text ? ir::parse_decimal(*text, scale, ir::ExtraDigits::Round)
                                                 : constant_units(value, scale, ir::ExtraDigits::Round);
  if (known && !value.type().optional) return constant(decimal, *known, span);
  if (value.type().scalar == Scalar::Str) return apply(Op::Convert, type, span, {value.expr});
  if (!is_exact(value) && is_float(value.type().scalar)) {
    return apply(Op::ToDecimal, type, span, {convert(value, Scalar::F64, span)});
  }
  if (digits_of(value) > scale) return apply(Op::ToDecimal, type, span, {as_exact(value).expr});
  return from_units(units_at(value, scale, span), decimal);
}

/// It never faults. A constant takes the other side's type if it can, which leaves a column as it is.
Expr compare_decimals(Op op, const Values& operands, SourceSpan span) {
  std::vector<Expr> sides;
  for (const Value& operand : operands) {
    const Expr side = as_exact(operand).expr;
    sides.push_back(is_decimal(side->type.scalar) ? side : from_units(units_of(side), decimal_of(0)));
  }
  for (const std::size_t side : {1, 0}) {
    const Scalar other = sides[1 - side]->type.scalar;
    if (const auto units = constant_units({sides[side]}, scale_of(other))) sides[side] = constant(other, *units, span);
  }
  if (sides[0]->type.scalar != sides[1]->type.scalar) {
    sides = {apply(Op::Excess, {Scalar::F64}, span, sides), constant(Scalar::F64, 0.0, span)};
  }
  return apply(op, {Scalar::Bool}, span, std::move(sides));
}

/// Divides the units, so that nothing is rounded but the quotient while both sides fit an f64: 0.3 / 0.1 is 3.0.
Expr divide_decimals(const Values& operands, const Type& type, SourceSpan span) {
  std::vector<Expr> sides;
  for (const Value& operand : operands) {
    Expr side = convert({units_of(as_exact(operand).expr)}, Scalar::F64, span);
    if (const int more = most_digits(operands) - digits_of(operand); more != 0) {
      const Expr power = constant(Scalar::F64, static_cast<double>(power_of_ten(more)), span);
      side = apply(Op::Multiply, side->type, span, {side, power});
    }
    sides.push_back(std::move(side));
  }
  return apply(Op::Divide, type, span, std::move(sides));
}

Expr multiply_decimals(const Values& operands, const Type& units, SourceSpan span) {
  const int scale = digits_of(operands[0]) + digits_of(operands[1]);
  if (scale > ir::max_scale) {
    fail(span, fmt::format("this product has {} digits after the point, and a decimal has at most 18", scale),
         "shorten a factor with `round(x, digits)`, or convert one with `f64(...)`");
  }
  return from_units(
      apply(Op::Multiply, units, span, {units_of(as_exact(operands[0]).expr), units_of(as_exact(operands[1]).expr)}),
      decimal_of(scale));
}

Expr round_decimal(const Values& arguments, const Type& units, SourceSpan span) {
  const std::int64_t digits =
      arguments.size() == 1 ? 0 : constant_integer(arguments[1], "the number of digits of a decimal");
  if (digits >= 0) return convert(arguments[0], decimal_with_digits(digits, span), span);
  // No fraction can carry a whole number across the half of a ten.
  const Expr whole = convert(arguments[0], Scalar::I64, span);
  return from_units(apply(Op::Round, units, span, {whole, constant(Scalar::I64, digits, span)}), decimal_of(0));
}

/// Rounding up is rounding down on the other side of zero. The lowest units have no opposite, but are no whole number,
/// so their neighbour stands in for them.
Expr ceil_of_units(const Expr& units, int scale, SourceSpan span) {
  if (scale == 0) return units;
  const auto negated = [&](const Expr& value) {
    return fold({.op = Op::Negate, .type = value->type, .span = span, .operands = {value}, .proven = true});
  };
  const Expr held = apply(Op::Max, units->type, span, {units, constant(Scalar::I64, -INT64_MAX, span)});
  return negated(with_power(Op::FloorDivide, negated(held), scale, span));
}

}  // namespace

bool has_decimal(const Values& values) {
  return std::ranges::any_of(values, [](const Value& value) { return is_decimal(value.type().scalar); });
}

Expr exact_literal(std::string_view digits, SourceSpan span) {
  const std::size_t end = std::min(digits.find_first_of("eE"), digits.size());
  const std::size_t point = std::min(digits.find('.'), end);
  const auto written =
      static_cast<int>(end == digits.size() && point < end ? std::min<std::size_t>(end - point - 1, 18) : 0);
  // The digits that are written, or else the fewest that hold it.
  for (int tried = -1; tried <= ir::max_scale; ++tried) {
    const int scale = tried < 0 ? written : tried;
    if (const auto units = ir::parse_decimal(digits, scale)) return constant(decimal_of(scale), *units, span);
  }
  return nullptr;
}

std::optional<Values> exact_operands(const Values& values) {
  const auto has_exact = [](const Value& value) { return value.exact != nullptr; };
  const auto is_known = [&](const Value& value) {
    return has_exact(value) || (is_integer(value.type().scalar) && ir::is_literal(value.expr));
  };
  if (std::ranges::none_of(values, has_exact) || !std::ranges::all_of(values, is_known)) return std::nullopt;
  Values exact(values.size());
  std::ranges::transform(values, exact.begin(), as_exact);
  return exact;
}

Expr exact_result(Op op, const Values& operands, SourceSpan span) {
  if (op != Op::Add && op != Op::Subtract && op != Op::Multiply && op != Op::Negate) return nullptr;
  const std::optional<Values> exact = exact_operands(operands);
  if (!exact || (op == Op::Multiply && digits_of(operands[0]) + digits_of(operands[1]) > ir::max_scale)) return nullptr;
  const Type& first = operands.front().type();
  return apply_to_decimals(op, *exact, first.is_array() ? first.shape : operands.back().type().shape, span);
}

std::optional<Scalar> common_with_decimal(const Values& values) {
  if (std::ranges::all_of(values, is_exact)) return decimal_of(most_digits(values));
  const auto is_numeric = [](const Value& value) { return is_exact(value) || is_float(value.type().scalar); };
  return std::ranges::all_of(values, is_numeric) ? std::optional(Scalar::F64) : std::nullopt;
}

bool widens_to_decimal(const Value& value, Scalar decimal) {
  if (!is_exact(value)) return false;
  if (integer_of(as_exact(value).expr)) return constant_units(value, scale_of(decimal)).has_value();
  return digits_of(value) <= scale_of(decimal);
}

Expr convert_with_decimal(const Value& value, Scalar scalar, SourceSpan span) {
  if (is_decimal(scalar)) return to_decimal(value, scalar, span);
  if (scalar == Scalar::Str) return apply(Op::Convert, {scalar}, span, {value.expr});
  const Type wide{is_float(scalar) ? Scalar::F64 : Scalar::I64, value.type().shape};
  const bool is_whole = is_integer(scalar) && digits_of(value) == 0;
  return convert({is_whole ? units_of(value.expr) : apply(Op::FromDecimal, wide, span, {value.expr})}, scalar, span);
}

Expr units_of(const Expr& value) {
  return is_decimal(value->type.scalar) ? retyped(value, Scalar::I64) : convert({value}, Scalar::I64, value->span);
}

Expr from_units(const Expr& units, Scalar scalar) { return is_decimal(scalar) ? retyped(units, scalar) : units; }

Expr apply_to_decimals(Op op, const Values& arguments, const std::vector<std::int64_t>& shape, SourceSpan span) {
  const Type units{Scalar::I64, shape};
  if (op == Op::Round) return round_decimal(arguments, units, span);
  if (!std::ranges::all_of(arguments, is_exact)) {
    const auto is_too_long = [](const Value& value) {
      return value.literal == Value::Literal::Number && !is_exact(value);
    };
    const auto literal = std::ranges::find_if(arguments, is_too_long);
    if (literal != arguments.end() && (op == Op::Add || op == Op::Subtract || op == Op::Multiply)) {
      fail(literal->span(), "this number stands beside a decimal, and has more digits than one can hold",
           "shorten it, or convert it with `f64(...)` to compute in floats");
    }
    return nullptr;
  }
  if (is_comparison(op)) return compare_decimals(op, arguments, span);
  const int scale = most_digits(arguments);
  const auto aligned = [&] {
    std::vector<Expr> operands(arguments.size());
    std::ranges::transform(arguments, operands.begin(), [&](const Value& one) { return units_at(one, scale, span); });
    return apply(op, units, span, std::move(operands));
  };
  switch (op) {
    case Op::Add:
    case Op::Subtract:
    case Op::Negate:
    case Op::Abs:
    case Op::Modulo:
    case Op::Min:
    case Op::Max: return from_units(aligned(), decimal_of(scale));
    case Op::FloorDivide: return aligned();
    case Op::Multiply: return multiply_decimals(arguments, units, span);
    case Op::Divide: return divide_decimals(arguments, {Scalar::F64, shape}, span);
    case Op::Floor:
      return from_units(with_power(Op::FloorDivide, units_of(arguments[0].expr), scale, span), decimal_of(0));
    case Op::Ceil: return from_units(ceil_of_units(units_of(arguments[0].expr), scale, span), decimal_of(0));
    default: return nullptr;
  }
}

Scalar decimal_with_digits(std::int64_t digits, SourceSpan span) {
  if (digits < 0 || digits > ir::max_scale) {
    fail(span, fmt::format("a decimal cannot have {} digits after the point", digits), "it has from 0 to 18");
  }
  return decimal_of(static_cast<int>(digits));
}

}  // namespace cleave::frontend
