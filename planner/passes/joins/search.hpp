#pragma once

#include "planner/passes/joins/costs.hpp"
#include "planner/passes/joins/passes.hpp"

namespace cleave::passes {

/// The cheapest tree that the freedom allows, or for many relations a cheap one. It pairs every row with every other
/// only where the written tree does, or nothing else is left to do. It may have entries for sets that it does not use.
JoinTree search_joins(JoinCosts& costs, const JoinTree& written, JoinFreedom freedom);

}  // namespace cleave::passes
