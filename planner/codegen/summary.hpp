#pragma once

#include "planner/graph/graph.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::codegen {

/// A group for each loop nest that writes, zeroing aside. The pieces of a statement that was split are one group.
std::vector<plan::KernelSummary::Nest> summarise_groups(const graph::Graph& graph, const graph::Kernel& kernel);

}  // namespace cleave::codegen
