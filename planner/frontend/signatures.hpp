#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "planner/frontend/typing.hpp"

// Fits arguments to the signatures in the table of operations.
namespace cleave::frontend {

/// The argument at `index`, for a parameter that is not generic. It may be null.
Expr coerce_argument(const Value& value, const ir::Slot& parameter, std::size_t index, std::string_view function);

/// An operator or a function that has generic parameters, on a number of arguments that it takes. `name` is how the
/// program spells it.
Expr apply_generic(Op op, std::string_view name, const Values& arguments, SourceSpan span);

/// A function with no generic parameter, of arguments that `coerce_argument` gave.
Expr apply_checked(Op op, SourceSpan span, std::vector<Expr> arguments);
/// The same of any values. The program wrote it as `name`.
Expr apply_fixed(Op op, std::string_view name, const Values& arguments, SourceSpan span);

[[noreturn]] void misapplied(std::string_view name, const Values& operands, SourceSpan span, std::string hint);

}  // namespace cleave::frontend
