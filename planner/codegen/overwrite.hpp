#pragma once

#include <span>

#include "planner/graph/graph.hpp"

namespace cleave::codegen {

bool reads(const graph::Expr& expression, graph::VariableId variable);

/// Whether these steps write every element of an array before they read any. True is a proof; false is only unproven.
bool overwrites(std::span<const graph::Step> steps, graph::VariableId array, const graph::Type& type);

/// Whether a box assignment's value reads its array only at the element being written, if at all.
bool works_in_place(const graph::AssignBox& step);

}  // namespace cleave::codegen
