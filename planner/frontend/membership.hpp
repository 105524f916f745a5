#pragma once

#include "planner/frontend/scope.hpp"

namespace cleave::frontend {

/// `x in (a, b, ...)`, as the comparisons `x == a or x == b ...` in a balanced tree.
Expr check_membership(Scope& scope, const syntax::Expression& test);

}  // namespace cleave::frontend
