#pragma once

#include <span>

#include "planner/ir/analysis.hpp"

namespace cleave::planner {

/// Whether each of these readers drops the rows in which the flag is false, before it can fail on one.
bool all_filter_by(const ir::Graph& graph, std::span<const ir::Reader> readers, ir::VariableId flag);

}  // namespace cleave::planner
