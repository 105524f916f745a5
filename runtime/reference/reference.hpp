#pragma once

#include "planner/graph/graph.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::reference {

/// Runs a program on the plain interpreter, and commits its outputs. Throws a RunError for the earliest failure.
io::Dropped run(const graph::Graph& graph, const io::Bindings& bindings);

}  // namespace cleave::reference
