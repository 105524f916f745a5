#pragma once

#include <optional>

#include "planner/codegen/body.hpp"

// Many comparisons of one value with constants become a binary search in a table, whose code does not grow with their
// number. Each function writes nothing, and gives nothing, unless the expression has its form and is long.
namespace cleave::codegen {

/// `x == a or x == b ...`, however it is bracketed, as `in` makes it.
std::optional<Value> search_among_values(Body& body, const ir::Expression& disjunction);

/// A tree of `if i < N` with constants at its leaves, as `table` makes it.
std::optional<Value> search_among_steps(Body& body, const ir::Expression& choice);

}  // namespace cleave::codegen
