#pragma once

#include "planner/graph/graph.hpp"

namespace cleave::language {

/// Removes the nodes, inputs, carried streams and loops that no output depends on, and numbers the rest from zero.
void drop_unused(graph::Graph& graph);

}  // namespace cleave::language
