#pragma once

#include "planner/frontend/scope.hpp"

namespace cleave::frontend {

/// Adds a `table`, as a Range of its rows' numbers and a Map that chooses each column's value by that number.
ir::NodeId add_table(Scope& scope, const syntax::Table& table);

}  // namespace cleave::frontend
