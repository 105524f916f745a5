#include "planner/ir/monotone.hpp"

#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "planner/ir/folding.hpp"

namespace cleave::ir {
namespace {

bool can_have_watermark(const Type& type) {
  return !type.is_array() && (is_integer(type.scalar) || is_temporal(type.scalar));
}

/// The operand on which an operation depends, and what it does to that.
struct Dependence {
  const Expression* operand;
  WatermarkSteps steps{};
};

std::optional<std::int64_t> positive_constant(const Expr& expression) {
  const auto value = constant_as<std::int64_t>(expression);
  return value && *value > 0 ? value : std::nullopt;
}

std::optional<Dependence> of_difference(const Expr& left, const Expr& right) {
  if (const auto amount = constant_as<std::int64_t>(right)) {
    if (*amount == std::numeric_limits<std::int64_t>::min()) return std::nullopt;
    return Dependence{left.get(), {add_step(-*amount)}};
  }
  if (right->op != Op::Modulo) return std::nullopt;
  const auto multiple = positive_constant(right->operands[1]);
  if (!multiple || fingerprint(left) != fingerprint(right->operands[0])) return std::nullopt;
  return Dependence{left.get(), {floor_step(*multiple)}};
}

std::optional<Dependence> of_calendar_unit(const std::vector<Expr>& operands) {
  const auto unit = constant_as<std::string>(operands[1]);
  const auto zone = operands.size() > 2 ? constant_as<std::string>(operands[2]) : std::string();
  if (!unit || !zone) return std::nullopt;
  return Dependence{operands[0].get(), {{.kind = WatermarkStep::Kind::StartOf, .unit = *unit, .zone = *zone}}};
}

std::optional<Dependence> dependence_of(const Expression& value) {
  using Kind = WatermarkStep::Kind;
  const std::vector<Expr>& operands = value.operands;
  const auto with_constant = [&](Kind kind, std::size_t place) -> std::optional<Dependence> {
    const auto amount = constant_as<std::int64_t>(operands[place]);
    if (!amount || (kind != Kind::Add && *amount <= 0)) return std::nullopt;
    return Dependence{operands[1 - place].get(), {{kind, *amount}}};
  };
  if (value.op == Op::Add || value.op == Op::Multiply) {
    return with_constant(value.op == Op::Add ? Kind::Add : Kind::Multiply, operands[0]->op == Op::Constant ? 0 : 1);
  }
  if (value.op == Op::Subtract) return of_difference(operands[0], operands[1]);
  if (value.op == Op::FloorDivide) return with_constant(Kind::Divide, 1);
  if (value.op == Op::Truncate) return with_constant(Kind::Floor, 1);
  if (value.op == Op::StartOf) return of_calendar_unit(operands);
  if (value.op == Op::Convert) return Dependence{operands[0].get()};
  // Declaring a value optional wraps it in an `if true`.
  if (value.op == Op::If && constant_as<std::int64_t>(operands[0]) == 1) return Dependence{operands[1].get()};
  return std::nullopt;
}

}  // namespace

std::optional<Derived> as_monotone(const Expression& value, VariableId target) {
  WatermarkSteps steps;
  for (const Expression* part = &value; can_have_watermark(part->type);) {
    if (part->op == Op::Variable) return Derived{part->variables[0], target, std::move(steps)};
    const std::optional<Dependence> dependence = dependence_of(*part);
    if (!dependence) break;
    steps.insert(steps.begin(), dependence->steps.begin(), dependence->steps.end());
    part = dependence->operand;
  }
  return std::nullopt;
}

}  // namespace cleave::ir
