#pragma once

#include <vector>

#include "planner/ir/analysis.hpp"

// What is sure to be so of a stream's rows, as the nodes before it show.
namespace cleave::passes {

/// Whether no two rows agree on these columns.
bool is_unique_by(const ir::Graph& graph, ir::NodeId stream, const ir::Columns& columns);

/// Whether it has exactly one row, unless the job fails before.
bool has_one_row(const ir::Graph& graph, ir::NodeId stream);

/// The movable conditions of earlier filters that read some of these columns, and no other.
std::vector<ir::Expr> conditions_met(const ir::Graph& graph, ir::NodeId stream, const ir::VariableSet& columns);

}  // namespace cleave::passes
