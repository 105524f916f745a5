#pragma once

#include <set>
#include <string>

#include "planner/ir/graph.hpp"

// What is done once for several readers, and what is better done once for each.
namespace cleave::passes {

/// Merges the nodes that do the same work on the same rows, where that is enough work to be worth a shared stream.
/// Groups with the same input and keys become one that has all their aggregates.
ir::Graph share_nodes(ir::Graph graph);

/// Computes once each costly expression that a run of row-wise steps has more than once.
ir::Graph share_expressions(ir::Graph graph);

/// Gives each reader of one of these inputs a Read of its own, if it would otherwise wait for another in a match.
ir::Graph reread_inputs(ir::Graph graph, const std::set<std::string>& rereadable);

}  // namespace cleave::passes
