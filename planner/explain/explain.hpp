#pragma once

#include <string>

#include "planner/plan/plan.hpp"

namespace cleave::explain {

/// The `kind` of an exchange.
const char* route_name(plan::Route route);

/// What runs where and why, for a person.
std::string as_text(const plan::Plan& plan);

/// The same for a script, with the fields that docs/commands.md lists.
std::string as_json(const plan::Plan& plan);

}  // namespace cleave::explain
