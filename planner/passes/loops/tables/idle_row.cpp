#include "planner/passes/loops/tables/idle_row.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "planner/ir/folding.hpp"
#include "planner/passes/filters/predicates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

bool is_plain_value(const Expr& value) { return value->op == Op::Constant || value->op == Op::Variable; }

bool is_never_null(const Expr& value) {
  return value->op == Op::Constant ? !is_null_constant(value) : value->op == Op::Variable && !value->type.optional;
}

/// Whether it is a constant above which, or with `lowest` below which, its type has no value.
bool is_extreme(const Expr& value, bool lowest) {
  const auto of = [&]<class Number>(Number) {
    return lowest ? std::numeric_limits<Number>::min() : std::numeric_limits<Number>::max();
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_float(value->type.scalar)) return constant_as<double>(value) == (lowest ? -infinity : infinity);
  if (value->type.scalar == Scalar::I32) return constant_as<std::int64_t>(value) == of(std::int32_t{});
  return value->type.scalar == Scalar::I64 && constant_as<std::int64_t>(value) == of(std::int64_t{});
}

/// The value of an operation on two constants or variables, if a law gives it. Else null.
Expr by_law(Op op, const Expr& a, const Expr& b) {
  const bool is_same = a->op == Op::Variable && b->op == Op::Variable && a->variables == b->variables;
  const auto is = [](const Expr& value, std::int64_t number) { return constant_as<std::int64_t>(value) == number; };
  switch (op) {
    case Op::Min:
    case Op::Max:
      if (is_same || is_extreme(b, op == Op::Max)) return a;
      return is_extreme(a, op == Op::Max) ? b : nullptr;
    case Op::Add:
    case Op::WrappingAdd:
    case Op::BitOr:
    case Op::BitXor: return is(b, 0) ? a : is(a, 0) ? b : nullptr;
    case Op::Subtract: return is(b, 0) ? a : nullptr;
    case Op::Multiply: return is(b, 1) ? a : is(a, 1) ? b : nullptr;
    case Op::And: return is(b, 0) ? b : is(b, 1) ? a : nullptr;
    case Op::Or: return is(b, 1) ? b : is(b, 0) ? a : nullptr;
    case Op::Less:
    case Op::Greater:
    case Op::NotEqual: {
      if (is_null_constant(a) || is_null_constant(b)) return is_null_constant(a) ? a : b;
      const bool is_false = op == Op::NotEqual
                                ? is_same && !is_float(a->type.scalar)
                                : is_same || is_extreme(a, op == Op::Greater) || is_extreme(b, op == Op::Less);
      return is_false && is_never_null(a) && is_never_null(b) ? truth_value(false) : nullptr;
    }
    default: return nullptr;
  }
}

/// The value of an operation that its first operand decides, or the operand that it chooses. Else null.
Expr by_first_operand(const Expression& expression, const Expr& first) {
  const std::vector<Expr>& operands = expression.operands;
  const bool is_null = is_null_constant(first);
  const std::optional<std::int64_t> truth = constant_as<std::int64_t>(first);
  switch (expression.op) {
    case Op::If: return truth || is_null ? operands[truth.value_or(0) != 0 ? 1 : 2] : nullptr;
    case Op::And: return truth ? (*truth != 0 ? operands[1] : first) : nullptr;
    case Op::Or: return truth ? (*truth != 0 ? first : operands[1]) : nullptr;
    case Op::Not: return truth ? truth_value(*truth == 0) : nullptr;
    case Op::Coalesce: return is_null ? operands[1] : is_never_null(first) ? first : nullptr;
    case Op::IsNull: return is_null || is_never_null(first) ? truth_value(is_null) : nullptr;
    case Op::Require: return is_never_null(first) ? first : nullptr;
    default: return nullptr;
  }
}

}  // namespace

Expr IdleRow::value_of(VariableId column) const {
  const auto found = known_.find(column);
  return found != known_.end() ? found->second : graph_.read(column);
}

/// The result may lack an `optional` that the expression has.
Expr IdleRow::simplify(const Expr& expression) const {
  if (expression->op == Op::Variable) return value_of(expression->variables[0]);
  if (expression->operands.empty()) return expression;
  Expression simpler = *expression;
  simpler.operands[0] = simplify(simpler.operands[0]);
  if (const Expr decided = by_first_operand(simpler, simpler.operands[0])) return simplify(decided);
  for (std::size_t at = 1; at < simpler.operands.size(); ++at) simpler.operands[at] = simplify(simpler.operands[at]);
  const auto is_scalar = [](const Expr& operand) { return is_plain_value(operand) && !operand->type.is_array(); };
  if (simpler.operands.size() == 2 && std::ranges::all_of(simpler.operands, is_scalar)) {
    const Expr value = by_law(simpler.op, simpler.operands[0], simpler.operands[1]);
    if (value && value->type.scalar == simpler.type.scalar) return value;
  }
  return fold(std::move(simpler));
}

bool IdleRow::varies(const Expr& expression) const {
  return has_part(expression, [&](const Expression& part) {
    return part.op == Op::Counter ? part.callee == loop_
                                  : part.op == Op::Variable && varying_.contains(part.variables[0]);
  });
}

void IdleRow::define(VariableId column, const Expr& value) {
  const Type& type = graph_[column].type;
  if (is_plain_value(value) && value->type.scalar == type.scalar && value->type.shape == type.shape) {
    known_[column] = value;
  } else if (varies(value)) {
    varying_.insert(column);
  }
}

void IdleRow::miss(VariableId matched) { known_[matched] = truth_value(false); }

bool IdleRow::is_copy(VariableId column, VariableId of) const {
  const Expr value = value_of(column);
  return value->op == Op::Variable && value->variables[0] == of;
}

IdleRow::Fate IdleRow::pass(const Map& map) {
  Fate fate = Fate::Passes;
  for (const RowStep& step : map.steps) {
    const Expr value = simplify(expression_of(step));
    const auto* const defined = std::get_if<Define>(&step);
    if (defined != nullptr) {
      for (const VariableId target : defined->targets) define(target, value);
      if (!may_fault(value)) continue;
    } else if (value->op == Op::Constant) {
      if (constant_as<std::int64_t>(value).value_or(0) != 0) continue;
      return std::max(fate, Fate::Dropped);
    }
    fate = std::max(fate, varies(value) ? Fate::Varies : Fate::Steady);
  }
  return fate;
}

}  // namespace cleave::passes
