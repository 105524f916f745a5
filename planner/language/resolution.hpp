#pragma once

#include "planner/language/scope.hpp"

namespace cleave::language {

/// Checks the names in a function whose types are unknown until a call gives its sizes.
void resolve_names(Scope& scope, const Function& function);

}  // namespace cleave::language
