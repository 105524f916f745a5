#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

#include "planner/ir/condition.hpp"
#include "planner/ir/expression.hpp"

namespace cleave::passes {

/// The value of a scalar expression that has no variables, loops or calls. Nothing if it faults.
using ConstantEvaluator = std::function<std::optional<ir::Constant>(const ir::Expr&)>;

/// Finds what must be so of a row for an expression to have some outcome. In these conditions a `field` is the number
/// of a variable. They are necessary but need not be sufficient: what cannot be said is left out.
class Implications {
 public:
  /// Without an evaluator, only literals are known to be constant.
  explicit Implications(ConstantEvaluator evaluate) : evaluate_(std::move(evaluate)) {}

  /// Of the rows on which a filter faults, and those that pass it and then meet `after`.
  ir::Condition before_filter(const ir::Expr& filter, ir::Condition after);
  /// Likewise, for a step that gives the variable this value.
  ir::Condition before_definition(ir::VariableId variable, const ir::Expr& value, ir::Condition after);
  /// As `ir::may_fault`, but it knows that a constant such as `time("2024-01-01")` does not.
  [[nodiscard]] bool may_fault(const ir::Expr& expression) const;

 private:
  /// What a `bool` is to be.
  struct Outcome {
    bool value = true;
    bool or_null = false;
  };

  [[nodiscard]] std::optional<ir::Constant> value_of(const ir::Expr& expression) const;
  ir::Condition unless_false(const ir::Expr& filter);
  ir::Condition when(const ir::Expr& truth, Outcome outcome);
  ir::Condition when_compared(const ir::Expression& comparison, Outcome outcome);
  /// For the value to pass the test, whose `field` is ignored.
  ir::Condition when_passes(const ir::Expr& value, ir::Condition test);
  ir::Condition when_tested(const ir::Expr& value, ir::Condition test, bool or_null);
  ir::Condition substitute(ir::Condition condition, ir::VariableId variable, const ir::Expr& value);

  ConstantEvaluator evaluate_;
  std::size_t effort_left_ = 0;  ///< For the step in hand, since substitution can double the work at each level.
};

/// Replaces each test of a field with what `replace` gives for it.
ir::Condition replace_tests(ir::Condition condition, const std::function<ir::Condition(ir::Condition)>& replace);

}  // namespace cleave::passes
