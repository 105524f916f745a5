#pragma once

#include "planner/frontend/typing.hpp"

/// The rules of decimals. Their arithmetic becomes that of integers on their units, so it is checked, optimised and
/// compiled as that is.
namespace cleave::frontend {

bool has_decimal(const Values& values);

/// A number as it was written, as a decimal with that many digits. Null if no decimal holds it.
Expr exact_literal(std::string_view digits, SourceSpan span);
/// The values as a decimal beside them would see them, if all are made of literals or are constant integers.
std::optional<Values> exact_operands(const Values& values);
/// `Value::exact` of a result of this operation.
Expr exact_result(Op op, const Values& operands, SourceSpan span);

/// `common_scalar`, where a value is a decimal.
std::optional<Scalar> common_with_decimal(const Values& values);
/// Whether the value becomes a decimal of this type without losing a digit.
bool widens_to_decimal(const Value& value, Scalar decimal);
/// `convert`, from or to a decimal. It rounds a half away from zero, but goes toward zero to an integer.
Expr convert_with_decimal(const Value& value, Scalar scalar, SourceSpan span);

/// A decimal's units, or an integer, as an i64.
Expr units_of(const Expr& value);
/// The reverse. It leaves them as they are if `scalar` is no decimal.
Expr from_units(const Expr& units, Scalar scalar);

/// A generic function of which an operand is a decimal, and the others are numbers. `shape` is that of the result. Null
/// if it is to be applied in f64, or takes no decimals.
Expr apply_to_decimals(Op op, const Values& arguments, const std::vector<std::int64_t>& shape, SourceSpan span);

/// A constant from 0 to 18.
Scalar decimal_with_digits(std::int64_t digits, SourceSpan span);

}  // namespace cleave::frontend
