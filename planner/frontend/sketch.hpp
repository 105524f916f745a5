#pragma once

#include <string>

#include "planner/frontend/syntax.hpp"

namespace cleave::frontend {

/// An expression in short, as the name of a column that holds its value and that only plans and messages show.
std::string sketch(const syntax::Expression& expression);

}  // namespace cleave::frontend
