#pragma once

#include "planner/language/scope.hpp"

namespace cleave::language {

/// The steps of a kernel, or of a block in one.
graph::Block check_block(Scope& scope, const syntax::Block& block);

/// Fails unless a kernel's parameter, result or `var` can have this type.
void check_kernel_type(const Type& type, Place place);

/// Fails unless the name is that of a result or a `var`.
void check_assignable(Scope& scope, const syntax::Name& name);

}  // namespace cleave::language
