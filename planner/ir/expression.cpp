#include "planner/ir/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace cleave::ir {
namespace {

bool is_safe_divisor(const Expression& expression) {
  const auto* whole = std::get_if<std::int64_t>(&expression.constant);
  return expression.op == Op::Constant && whole != nullptr && *whole != 0 && *whole != -1;
}

}  // namespace

bool conversion_may_fault(Scalar from, Scalar to) {
  if (from == Scalar::Str) return to != Scalar::Str;
  return is_integer(to) && (is_float(from) || byte_width(from) > byte_width(to));
}

void walk(const Expr& expression, const std::function<void(const Expression&)>& visit) {
  visit(*expression);
  for (const Expr& operand : expression->operands) walk(operand, visit);
}

bool has_part(const Expr& expression, const std::function<bool(const Expression&)>& test) {
  return test(*expression) ||
         std::ranges::any_of(expression->operands, [&](const Expr& operand) { return has_part(operand, test); });
}

bool is_loop_or_call(const Expression& expression) {
  const Op op = expression.op;
  return (expression.type.is_array() && !expression.operands.empty()) || runs_over_range(op) || op == Op::CallKernel;
}

bool faults_itself(const Expression& expression) {
  // A decimal always fits one with fewer digits after the point.
  if (expression.op == Op::ToDecimal && is_decimal(expression.operands[0]->type.scalar)) return false;
  const bool integral = !is_float(expression.type.scalar);
  switch (info(expression.op).faults) {
    case Faults::Never: return false;
    case Faults::Always: break;
    case Faults::OnIntegers: return integral;
    case Faults::Unproven: return !expression.proven;
    case Faults::Overflow: return integral && !expression.proven;
    case Faults::Division: return integral && !expression.proven && !is_safe_divisor(*expression.operands[1]);
    case Faults::Conversion:
      return !expression.proven && conversion_may_fault(expression.operands[0]->type.scalar, expression.type.scalar);
  }
  return true;
}

bool may_fault(const Expr& expression) {
  if (expression->op == Op::Try) return false;
  return faults_itself(*expression) ||
         std::ranges::any_of(expression->operands, [](const Expr& operand) { return may_fault(operand); });
}

bool is_closed(const Expr& expression) {
  std::set<VariableId> own;
  return !has_part(expression, [&](const Expression& part) {
    if (part.op == Op::Variable) return !own.contains(part.variables[0]);
    own.insert(part.variables.begin(), part.variables.end());
    return part.op == Op::Self || part.op == Op::Counter;
  });
}

std::string fingerprint(const Expr& expression) {
  std::string text;
  std::map<VariableId, std::size_t> own;
  walk(expression, [&](const Expression& part) {
    text += fmt::format("({} {} {} {} {}", static_cast<int>(part.op), to_string(part.type), part.operands.size(),
                        part.callee, fmt::join(part.origin, ","));
    for (const VariableId variable : part.variables) {
      if (part.op != Op::Variable) own.try_emplace(variable, own.size());
      text += own.contains(variable) ? fmt::format(" o{}", own[variable])
                                     : fmt::format(" v{}", static_cast<std::size_t>(variable));
    }
    text += std::visit(Overloaded{[](std::monostate) { return std::string(); },
                                  [](const std::string& value) { return fmt::format(" {}:{}", value.size(), value); },
                                  [](auto value) { return fmt::format(" ={}", value); }},
                       part.constant);
  });
  return text;
}

bool holds_exactly(Scalar real, std::int64_t integer) {
  const double near = real == Scalar::F32 ? static_cast<float>(integer) : static_cast<double>(integer);
  return static_cast<__int128_t>(near) == integer;
}

}  // namespace cleave::ir
