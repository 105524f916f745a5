#pragma once

#include <vector>

#include "planner/codegen/codegen.hpp"
#include "planner/ir/graph.hpp"
#include "planner/passes/loops/products.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Turns a graph that has its exchanges into stages: variables become column indices, each run of row-wise operators
/// becomes one generated function, and a combined exchange gets its combiner. `shards` has a count for each location.
/// With `pin`, operators in loops may keep their tables from round to round.
plan::Plan lower(const ir::Graph& graph, const std::vector<std::size_t>& shards, bool pin, bool recoverable,
                 const codegen::Options& options, std::vector<passes::Product> products = {});

}  // namespace cleave::planner
