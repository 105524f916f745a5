#include "planner/frontend/times.hpp"

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "planner/calendar/zone_database.hpp"
#include "planner/frontend/decimals.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/signatures.hpp"
#include "planner/ir/type_rules.hpp"

namespace cleave::frontend {
namespace {

bool is_single(const Value& value, Scalar scalar) {
  return !value.is_null() && value.type().scalar == scalar && !value.type().is_array();
}

bool is_single_integer(const Value& value) { return is_single(value, Scalar::I32) || is_single(value, Scalar::I64); }

Expr temporal_sum(Op op, std::string_view name, const Values& operands, SourceSpan span) {
  const auto scalar = [](const Value& value) { return value.is_null() ? Scalar::Duration : value.type().scalar; };
  const Scalar left = scalar(operands[0]);
  const Scalar right = scalar(operands[1]);
  const std::optional<Scalar> result = ir::temporal_sum(op, left, right);
  if (!result) {
    misapplied(name, operands, span, "a time moves by a duration, such as `5m`, and two times differ by one");
  }
  return apply(op, {*result}, span, {convert(operands[0], left, span), convert(operands[1], right, span)});
}

/// The type of a product, a quotient or a remainder, if there is one.
std::optional<Scalar> temporal_product_type(Op op, const Value& left, const Value& right) {
  const auto is_duration = [](const Value& value) { return value.is_null() || is_single(value, Scalar::Duration); };
  const auto is_count = [](const Value& value) { return value.is_null() || is_single_integer(value); };
  if (op != Op::Multiply && is_duration(left) && is_duration(right)) {
    return op == Op::Divide ? Scalar::F64 : op == Op::FloorDivide ? Scalar::I64 : Scalar::Duration;
  }
  const bool scales = (op == Op::Multiply || op == Op::FloorDivide) && is_duration(left) && is_count(right);
  if (scales || (op == Op::Multiply && is_count(left) && is_duration(right))) return Scalar::Duration;
  return {};
}

/// It is the arithmetic of microseconds.
Expr temporal_product(Op op, std::string_view name, const Values& operands, SourceSpan span) {
  const std::optional<Scalar> result = temporal_product_type(op, operands[0], operands[1]);
  if (!result) {
    misapplied(
        name, operands, span,
        "a duration can be multiplied by an integer or divided by a duration; `seconds(...)` makes a number of a "
        "duration, and `i64(...)` of a time");
  }
  const Scalar working = op == Op::Divide ? Scalar::F64 : Scalar::I64;
  const auto number = [&](const Value& value) { return convert({convert(value, Scalar::I64, span)}, working, span); };
  return convert({apply(op, {working}, span, {number(operands[0]), number(operands[1])})}, *result, span);
}

Value text_constant(std::string text, SourceSpan span) { return {constant(Scalar::Str, std::move(text), span)}; }

}  // namespace

Expr apply_to_temporal(Op op, std::string_view name, const Values& operands, SourceSpan span) {
  if (op == Op::Add || op == Op::Subtract) return temporal_sum(op, name, operands, span);
  const bool is_product = op == Op::Multiply || op == Op::Divide || op == Op::FloorDivide || op == Op::Modulo;
  return is_product ? temporal_product(op, name, operands, span) : nullptr;
}

Expr time_from(const Values& arguments, SourceSpan span) {
  const Value& first = arguments[0];
  if (arguments.size() == 1) {
    if (is_single_integer(first)) return convert({convert(first, Scalar::I64, span)}, Scalar::Time, span);
    if (first.is_null() || is_single(first, Scalar::Str) || is_single(first, Scalar::Time)) {
      return convert(first, Scalar::Time, span);
    }
    fail(span, fmt::format("cannot convert {} to time", describe(first)), hint_for(first.type(), {Scalar::Time}));
  }
  if (arguments.size() == 3) return apply_fixed(Op::ParseLocalTime, "time", arguments, span);
  const auto second = ir::constant_as<std::string>(arguments[1].expr);
  const bool is_format = !second || second->find('%') != std::string::npos || second->starts_with("unix");
  if (is_format || calendar::find_zone(*second) == nullptr) return apply_fixed(Op::ParseTime, "time", arguments, span);
  return apply(
      Op::ParseLocalTime, {Scalar::Time}, span,
      {coerce_scalar(first, Scalar::Str, "argument 1 of `time`"), text_constant("", span).expr, arguments[1].expr});
}

Expr truncated_time(const Values& arguments, SourceSpan span) {
  if (is_single(arguments[1], Scalar::Str)) return apply_fixed(Op::StartOf, "truncate", arguments, span);
  if (arguments.size() == 3) {
    fail(arguments[2].span(), "`truncate` by a duration takes no zone, since it counts from 1970 in UTC",
         "for the calendar's units write \"day\", \"week\", \"month\" or \"year\"");
  }
  return apply_fixed(Op::Truncate, "truncate", arguments, span);
}

Expr formatted_value(const Values& arguments, SourceSpan span) {
  const Value& first = arguments[0];
  if (is_single(first, Scalar::Time) || (first.is_null() && is_single(arguments[1], Scalar::Str))) {
    Values all = arguments;
    if (all.size() == 2) all.push_back(text_constant("UTC", span));
    return apply_fixed(Op::FormatTime, "str", all, span);
  }
  const Scalar scalar = first.type().scalar;
  if (first.type().is_array() || !(is_number(scalar) || is_decimal(scalar)) || arguments.size() == 3) {
    misapplied("str", arguments, span, "write `str(x)`, `str(number, digits)` or `str(time, format, zone)`");
  }
  if (is_float(scalar)) return apply_fixed(Op::SpellFloat, "str", arguments, span);
  const Expr digits = coerce_argument(arguments[1], {Scalar::I64, ir::Syntax::Digits}, 1, "str");
  const Expr units = is_decimal(scalar) ? units_of(first.expr) : convert(first, Scalar::I64, span);
  return apply_checked(Op::SpellUnits, span,
                       {units, constant(Scalar::I64, std::int64_t{scale_of(scalar)}, span), digits});
}

}  // namespace cleave::frontend
