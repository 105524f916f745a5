#pragma once

#include <cstdint>
#include <optional>

#include "planner/graph/expression.hpp"

namespace cleave::language {

/// Shares the expression, or a simpler one of the same type and value. Only the top is looked at, and whatever would
/// fault is left for the run.
graph::Expr fold(graph::Expression expression);

graph::Expr constant(graph::Scalar scalar, graph::Constant value, graph::Place place);

/// The value of a constant bool, integer, time or duration.
std::optional<std::int64_t> integer_of(const graph::Expr& expression);
std::optional<double> float_of(const graph::Expr& expression);

}  // namespace cleave::language
