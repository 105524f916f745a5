#pragma once

#include <string>
#include <vector>

#include "planner/ir/condition.hpp"
#include "planner/ir/type.hpp"

namespace cleave::explain {

/// As a program would spell it after `where`.
std::string describe(const ir::Condition& condition, const std::vector<ir::Field>& fields);

}  // namespace cleave::explain
