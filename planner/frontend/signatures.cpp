#include "planner/frontend/signatures.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "planner/frontend/decimals.hpp"
#include "planner/frontend/exactness.hpp"
#include "planner/ir/time_format.hpp"
#include "planner/ir/type_rules.hpp"

namespace cleave::frontend {
namespace {

[[noreturn]] void misapplied(std::string_view name, const Values& operands, SourceSpan span, std::string hint) {
  fail(span, fmt::format("cannot apply `{}` to {}", name, describe(operands)), std::move(hint));
}

bool has_temporal(const Values& values) {
  return std::ranges::any_of(values, [](const Value& value) { return is_temporal(value.type().scalar); });
}

/// `+` and `-` where an operand is a time or a duration.
Expr temporal(Op op, std::string_view name, const Values& operands, SourceSpan span) {
  const auto scalar = [](const Value& value) { return value.is_null() ? Scalar::Duration : value.type().scalar; };
  const Scalar left = scalar(operands[0]);
  const Scalar right = scalar(operands[1]);
  const std::optional<Scalar> result = ir::temporal_sum(op, left, right);
  if (!result) {
    misapplied(name, operands, span, "a time moves by a duration, such as `5m`, and two times differ by one");
  }
  return apply(op, {*result}, span, {convert(operands[0], left, span), convert(operands[1], right, span)});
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

void check_syntax(ir::Syntax syntax, const std::string& text, SourceSpan span) {
  switch (syntax) {
    case ir::Syntax::Free: break;
    case ir::Syntax::Regex:
      if (const RE2 regex(text, RE2::Quiet); !regex.ok()) {
        fail(span, fmt::format("bad regex: {:.200}", regex.error()), "the syntax is RE2's");
      }
      break;
    case ir::Syntax::TimeFormat:
      if (std::string flaw = ir::time_format_flaw(text); !flaw.empty()) {
        fail(span, "this is no format of a time", std::move(flaw));
      }
      break;
  }
}

}  // namespace

Expr coerce_argument(const Value& value, const ir::Slot& parameter, std::size_t index, std::string_view function) {
  Expr argument = coerce_scalar(
      value, parameter.scalar.value(),
      parameter.title.empty() ? fmt::format("argument {} of `{}`", index + 1, function) : std::string(parameter.title));
  if (const auto* text = std::get_if<std::string>(&argument->constant))
    check_syntax(parameter.syntax, *text, argument->span);
  return argument;
}

Expr apply_generic(Op op, std::string_view name, const Values& arguments, SourceSpan span) {
  const ir::Signature& signature = info(op).signature.value();
  const Values operands(arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(signature.generic_count()));
  if (has_temporal(operands) && (op == Op::Add || op == Op::Subtract)) return temporal(op, name, operands, span);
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
