#pragma once

#include "planner/ir/expression.hpp"

namespace cleave::frontend {

/// Fails if the argument is a constant that does not have that syntax, or is no constant where it must be one.
void check_syntax(ir::Syntax syntax, const ir::Expr& argument);

/// Fails if both are constants, and `replace_matches` cannot use them together.
void check_rewrite(const ir::Expr& regex, const ir::Expr& rewrite);

}  // namespace cleave::frontend
