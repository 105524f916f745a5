#pragma once

#include <optional>

#include "planner/ir/traits.hpp"

namespace cleave::ir {

/// The variable and the steps, if the value is a function of one time or integer that never descends and is never null.
std::optional<Derived> as_monotone(const Expression& value, VariableId target);

}  // namespace cleave::ir
