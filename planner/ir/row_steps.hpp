#pragma once

#include <variant>
#include <vector>

#include "planner/ir/kernel.hpp"
#include "planner/ir/traits.hpp"

// What `where`, `select`, `set` and `scan` do to one row.
namespace cleave::ir {

/// Drops the row unless the condition is true.
struct Filter {
  Expr condition;
};
using RowStep = std::variant<Define, Filter>;

struct ScanState {
  VariableId variable{};  ///< What the steps read.
  Expr first;             ///< Reads the row, not the other states.
  VariableId next{};      ///< What is kept: a variable in scope after the steps, or `variable` itself.
};

const Expr& expression_of(const RowStep& step);

bool may_fault(const RowStep& step);

/// The parts of an operator's traits that follow from its steps.
struct StepEffects {
  Columns reads;
  Columns binds;
  std::vector<Copy> copies;
  std::vector<Derived> derived;
  bool may_fault = false;
};
StepEffects effects_of(const std::vector<RowStep>& steps);
StepEffects effects_of(const std::vector<ScanState>& states, const std::vector<Define>& steps);

}  // namespace cleave::ir
