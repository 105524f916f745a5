#include "planner/passes/relational/implications.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace cleave::passes {
namespace {

using namespace ir;
using Test = Condition::Test;

constexpr std::size_t effort_for_a_step = 20'000;

Condition only_if(bool holds) { return {holds ? Test::All : Test::Any}; }

/// Nothing for null and NaN.
std::optional<Condition::Value> comparable(const std::optional<Constant>& constant) {
  using Result = std::optional<Condition::Value>;
  return std::visit(Overloaded{[](std::monostate) { return Result(); },
                               [](double real) { return std::isnan(real) ? Result() : Result(real); },
                               [](const auto& other) { return Result(other); }},
                    constant.value_or(Constant()));
}

/// What `x OP c` says of `x`, or `c OP x` if it is `mirrored`. NaN aside, `negated` says the opposite.
Test test_of(Op op, bool mirrored, bool negated) {
  if (op == Op::Equal || op == Op::NotEqual) return (op == Op::Equal) != negated ? Test::OneOf : Test::NoneOf;
  const bool below = ((op == Op::Less || op == Op::LessEqual) != mirrored) != negated;
  const bool strictly = (op == Op::Less || op == Op::Greater) != negated;
  if (below) return strictly ? Test::Less : Test::LessEqual;
  return strictly ? Test::Greater : Test::GreaterEqual;
}

/// The test of an integer that amounts to this one of it as an f64.
Condition for_integers(const Condition& test) {
  if (test.test == Test::Nan) return only_if(false);
  const bool is_list = test.test == Test::OneOf || test.test == Test::NoneOf;
  Condition whole{test.test};
  for (const Condition::Value& value : test.values) {
    const double real = std::get<double>(value);
    // Rounding cannot carry an integer to or across a smaller float.
    if (std::abs(real) >= 0x1p53) return {};
    const double near = test.test == Test::Less || test.test == Test::GreaterEqual ? std::ceil(real) : std::floor(real);
    if (!is_list || near == real) whole.values.emplace_back(static_cast<std::int64_t>(near));
  }
  if (!is_list || !whole.values.empty()) return whole;
  return test.test == Test::OneOf ? only_if(false) : Condition{Test::NotNull};
}

/// The test of a time that this one of its year in UTC implies.
Condition for_times(const Condition& test) {
  constexpr std::int64_t last_year = 9999;
  std::vector<Condition> choices;
  for (const Condition::Value& value : test.values) {
    const std::int64_t year = std::get<std::int64_t>(value);
    if (year < 0 || year > last_year) return {};
    const auto against = [](Test comparison, std::int64_t start) {
      const std::chrono::sys_days day(std::chrono::year(static_cast<int>(start)) / 1 / 1);
      return Condition{.test = comparison, .values = {std::chrono::microseconds(day.time_since_epoch()).count()}};
    };
    switch (test.test) {
      case Test::Less: return against(Test::Less, year);
      case Test::LessEqual: return against(Test::Less, year + 1);
      case Test::Greater: return against(Test::GreaterEqual, year + 1);
      case Test::GreaterEqual: return against(Test::GreaterEqual, year);
      case Test::OneOf:
        choices.push_back(all_of({against(Test::GreaterEqual, year), against(Test::Less, year + 1)}));
        break;
      default: return {};
    }
  }
  return choices.empty() ? test : any_of(std::move(choices));
}

/// Whether the result is held as the same number as the operand is.
bool keeps_value(const Expression& expression) {
  if (expression.op == Op::Retype) return true;
  if (expression.op != Op::Convert) return false;
  const Scalar from = expression.operands[0]->type.scalar;
  const Scalar to = expression.type.scalar;
  return (to == Scalar::I64 && (from == Scalar::I32 || is_temporal(from))) ||
         (to == Scalar::F64 && from == Scalar::F32);
}

}  // namespace

Condition replace_tests(Condition condition, const std::function<Condition(Condition)>& replace) {
  if (condition.test != Test::All && condition.test != Test::Any) return replace(std::move(condition));
  for (Condition& part : condition.parts) part = replace_tests(std::move(part), replace);
  return condition.test == Test::All ? all_of(std::move(condition.parts)) : any_of(std::move(condition.parts));
}

std::optional<Constant> Implications::value_of(const Expr& expression) const {
  if (expression->op == Op::Constant) return expression->constant;
  const bool is_simple = !has_part(expression, [](const Expression& part) {
    return part.type.is_array() || !(part.op == Op::Constant || is_function(part.op));
  });
  return is_simple && evaluate_ ? evaluate_(expression) : std::nullopt;
}

bool Implications::may_fault(const Expr& expression) const {
  if (expression->op == Op::Try) return false;
  if (faults_itself(*expression)) return !value_of(expression);
  return std::ranges::any_of(expression->operands, [this](const Expr& operand) { return may_fault(operand); });
}

Condition Implications::before_filter(const Expr& filter, Condition after) {
  effort_left_ = effort_for_a_step;
  return may_fault(filter) ? unless_false(filter) : all_of({when(filter, {}), std::move(after)});
}

Condition Implications::before_definition(VariableId variable, const Expr& value, Condition after) {
  effort_left_ = effort_for_a_step;
  return may_fault(value) ? Condition() : substitute(std::move(after), variable, value);
}

/// Of the rows on which it faults, or is true or null. Only those come to the right side of an `and`.
Condition Implications::unless_false(const Expr& filter) {
  if (!may_fault(filter)) return when(filter, {.or_null = true});
  if (filter->op != Op::And) return {};
  Condition left = unless_false(filter->operands[0]);
  return may_fault(filter->operands[0]) ? left : all_of({std::move(left), unless_false(filter->operands[1])});
}

Condition Implications::substitute(Condition condition, VariableId variable, const Expr& value) {
  return replace_tests(std::move(condition), [&](Condition test) {
    return test.field == static_cast<std::size_t>(variable) ? when_passes(value, std::move(test)) : std::move(test);
  });
}

Condition Implications::when(const Expr& truth, Outcome outcome) {
  if (effort_left_ == 0) return {};
  --effort_left_;
  if (const std::optional<Constant> known = value_of(truth)) {
    const auto* const value = std::get_if<std::int64_t>(&*known);
    return only_if(value != nullptr ? (*value != 0) == outcome.value : outcome.or_null);
  }
  const std::vector<Expr>& operands = truth->operands;
  switch (truth->op) {
    case Op::Variable:
      return when_tested(truth, {.test = Test::OneOf, .values = {std::int64_t{outcome.value}}}, outcome.or_null);
    case Op::Let: return substitute(when(operands[1], outcome), truth->variables[0], operands[0]);
    case Op::Not: return when(operands[0], {!outcome.value, outcome.or_null});
    case Op::And:
    case Op::Or: {
      std::vector<Condition> both{when(operands[0], outcome), when(operands[1], outcome)};
      return (truth->op == Op::And) == outcome.value ? all_of(std::move(both)) : any_of(std::move(both));
    }
    case Op::If:
      return any_of({all_of({when(operands[0], {}), when(operands[1], outcome)}),
                     all_of({when(operands[0], {false, true}), when(operands[2], outcome)})});
    case Op::IsNull: return when_passes(operands[0], {outcome.value ? Test::Null : Test::NotNull});
    case Op::IsNan: return outcome.value ? when_tested(operands[0], {Test::Nan}, outcome.or_null) : Condition();
    case Op::StartsWith: {
      const std::optional<Condition::Value> prefix = comparable(value_of(operands[1]));
      if (!prefix || !outcome.value) return {};
      return when_tested(operands[0], {.test = Test::StartsWith, .values = {*prefix}}, outcome.or_null);
    }
    default: return is_comparison(truth->op) ? when_compared(*truth, outcome) : Condition();
  }
}

Condition Implications::when_compared(const Expression& comparison, Outcome outcome) {
  for (const std::size_t side : {1, 0}) {
    const std::optional<Condition::Value> bound = comparable(value_of(comparison.operands[side]));
    if (!bound) continue;
    const Expr& value = comparison.operands[1 - side];
    const Test test = test_of(comparison.op, side == 0, !outcome.value);
    Condition passes = when_tested(value, {.test = test, .values = {*bound}}, outcome.or_null);
    if (outcome.value || !is_float(value->type.scalar) || test == Test::OneOf || test == Test::NoneOf) return passes;
    return any_of({std::move(passes), when_passes(value, {Test::Nan})});
  }
  return {};
}

Condition Implications::when_tested(const Expr& value, Condition test, bool or_null) {
  return any_of({when_passes(value, std::move(test)), or_null ? when_passes(value, {Test::Null}) : only_if(false)});
}

Condition Implications::when_passes(const Expr& value, Condition test) {
  if (value->type.is_array()) return {};
  if ((test.test == Test::Null || test.test == Test::NotNull) && !value->type.optional) {
    return only_if(test.test == Test::NotNull);
  }
  if (value->op == Op::Variable) {
    test.field = static_cast<std::size_t>(value->variables[0]);
    return test;
  }
  if (keeps_value(*value)) return when_passes(value->operands[0], std::move(test));
  if (value->op == Op::Convert && value->type.scalar == Scalar::F64 && is_integer(value->operands[0]->type.scalar)) {
    Condition whole = for_integers(test);
    return whole.is_always() || whole.is_never() ? whole : when_passes(value->operands[0], std::move(whole));
  }
  if (value->op == Op::Year && value->operands.size() == 1) {
    return replace_tests(for_times(test),
                         [&](Condition bound) { return when_passes(value->operands[0], std::move(bound)); });
  }
  if (value->type.scalar == Scalar::Bool && test.test == Test::OneOf && test.values.size() == 1) {
    return when(value, {std::get<std::int64_t>(test.values[0]) != 0});
  }
  return {};
}

}  // namespace cleave::passes
