#include "planner/frontend/signatures.hpp"

#include <algorithm>
#include <utility>

#include "planner/frontend/argument_checks.hpp"
#include "planner/frontend/decimals.hpp"
#include "planner/frontend/exactness.hpp"
#include "planner/frontend/times.hpp"

namespace cleave::frontend {
namespace {

bool has_temporal(const Values& values) {
  return std::ranges::any_of(values, [](const Value& value) { return is_temporal(value.type().scalar); });
}

bool accepts(Op op, Scalar scalar) {
  const ir::Domain domain = info(op).signature.value().domain;
  return is_in(domain, scalar) || (domain == ir::Domain::Floats && is_integer(scalar)) ||
         (op == Op::Add && scalar == Scalar::Str);
}

/// The type in which a function takes its generic operands.
Scalar generic_scalar(Op op, std::string_view name, const Values& operands, SourceSpan span) {
  std::optional<Scalar> scalar = common_scalar(operands);
  if (scalar && is_decimal(*scalar)) scalar = Scalar::F64;
  if (!scalar || !accepts(op, *scalar)) {
    const bool timed = has_temporal(operands);
    misapplied(name, operands, span,
               timed && is_comparison(op) ? "write a time as `time(\"2001-01-31\")`, and a duration as `5m`"
               : timed                    ? "`seconds(...)` makes a number of a duration, and `i64(...)` of a time"
                                          : "convert first, with a function such as `i64`, `f64` or `str`");
  }
  const ir::Signature& signature = info(op).signature.value();
  const bool needs_floats = signature.domain == ir::Domain::Floats && !signature.keeps_integers;
  return needs_floats && is_integer(*scalar) ? Scalar::F64 : *scalar;
}

/// The shape of those operands that are arrays.
std::vector<std::int64_t> generic_shape(Op op, std::string_view name, const Values& operands, SourceSpan span) {
  std::vector<std::int64_t> shape;
  for (const Value& operand : operands) {
    if (!operand.type().is_array()) continue;
    if (is_comparison(op)) misapplied(name, operands, span, "arrays cannot be compared; compare their elements");
    if (!is_elementwise(op)) misapplied(name, operands, span, "it takes no arrays; apply it to their elements");
    if (!shape.empty() && shape != operand.type().shape)
      misapplied(name, operands, span, "the shapes must be the same");
    shape = operand.type().shape;
  }
  return shape;
}

}  // namespace

void misapplied(std::string_view name, const Values& operands, SourceSpan span, std::string hint) {
  fail(span, fmt::format("cannot apply `{}` to {}", name, describe(operands)), std::move(hint));
}

Expr coerce_argument(const Value& value, const ir::Slot& parameter, std::size_t index, std::string_view function) {
  Expr argument = coerce_scalar(
      value, parameter.scalar.value(),
      parameter.title.empty() ? fmt::format("argument {} of `{}`", index + 1, function) : std::string(parameter.title));
  check_syntax(parameter.syntax, argument);
  return argument;
}

Expr apply_checked(Op op, SourceSpan span, std::vector<Expr> arguments) {
  const ir::Signature& signature = info(op).signature.value();
  if (op == Op::ReplaceMatches) check_rewrite(arguments[1], arguments[2]);
  ir::Expression call{.op = op,
                      .type = {signature.result.scalar.value(), {}, signature.nullable},
                      .span = span,
                      .operands = std::move(arguments),
                      .proven = info(op).faults == ir::Faults::Unproven};
  for (std::size_t index = 0; index < call.operands.size(); ++index) {
    const ir::Expression& argument = *call.operands[index];
    call.type.optional |= argument.type.optional;
    call.proven &= signature.parameters.list()[index].syntax == ir::Syntax::Free || argument.op == Op::Constant;
  }
  return fold_call(std::move(call));
}

Expr apply_fixed(Op op, std::string_view name, const Values& arguments, SourceSpan span) {
  std::vector<Expr> coerced;
  coerced.reserve(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    coerced.push_back(
        coerce_argument(arguments[index], info(op).signature.value().parameters.list()[index], index, name));
  }
  return apply_checked(op, span, std::move(coerced));
}

Expr apply_generic(Op op, std::string_view name, const Values& arguments, SourceSpan span) {
  const ir::Signature& signature = info(op).signature.value();
  const Values operands(arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(signature.generic_count()));
  if (has_temporal(operands)) {
    if (Expr timed = apply_to_temporal(op, name, operands, span)) return timed;
  }
  if (has_decimal(operands) && common_scalar(operands)) {
    if (Expr exact = apply_to_decimals(op, arguments, generic_shape(op, name, operands, span), span)) return exact;
  }
  const Scalar scalar = generic_scalar(op, name, operands, span);
  const Type type{signature.result.scalar.value_or(scalar), generic_shape(op, name, operands, span),
                  signature.nullable};
  std::vector<Expr> converted;
  converted.reserve(arguments.size());
  for (const Value& operand : operands) converted.push_back(widen(operand, {scalar}));
  for (std::size_t index = operands.size(); index < arguments.size(); ++index) {
    converted.push_back(coerce_argument(arguments[index], signature.parameters.list()[index], index, name));
  }
  const auto rounded = std::ranges::find_if(operands, [&](const Value& value) { return may_round(value, scalar); });
  if (rounded != operands.end() && is_comparison(op)) return compare_exactly(op, operands[0], operands[1], span);
  if (rounded != operands.end() && (op == Op::Min || op == Op::Max)) {
    converted[rounded - operands.begin()] = rounded->expr;
    return apply(op == Op::Min ? Op::PromoteMin : Op::PromoteMax, type, span, std::move(converted));
  }
  if (signature.keeps_integers && arguments.size() == 1 && is_integer(scalar)) return converted[0];
  return apply(op == Op::Add && scalar == Scalar::Str ? Op::Concatenate : op, type, span, std::move(converted));
}

}  // namespace cleave::frontend
