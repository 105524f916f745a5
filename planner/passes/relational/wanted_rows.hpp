#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/relational/implications.hpp"

namespace cleave::passes {

/// Sets each input's `wanted`: what a row must meet to reach an output, to change another row's values, or to stop the
/// run. The filters that it comes from stay where they are.
ir::Graph find_wanted_rows(ir::Graph graph, const ConstantEvaluator& evaluate);

}  // namespace cleave::passes
