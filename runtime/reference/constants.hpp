#pragma once

#include <optional>

#include "planner/ir/expression.hpp"

namespace cleave::reference {

/// The value of a scalar expression that has only functions and constants in it. Nothing if it faults.
std::optional<ir::Constant> evaluate_constant(const ir::Expr& expression);

}  // namespace cleave::reference
