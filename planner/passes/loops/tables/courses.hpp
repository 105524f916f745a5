#pragma once

#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/passes/loops/tables/chains.hpp"

namespace cleave::passes {

/// A way of the carried rows from their Carry to their Next, as chains in the order of the rows. Each chain starts at
/// a stream that can be a version of a table: the Carry, that of an inner loop which the rows go through, that loop's
/// Leave, or a stream with the carried columns that other steps read too.
using Course = std::vector<Chain>;

/// Some of the courses that end in a Next, the shortest first, and of one way that with the fewest versions.
std::vector<Course> find_courses(const ir::Graph& graph, const ir::Lineage& lineage,
                                 const std::vector<std::vector<ir::Reader>>& readers, ir::NodeId carry,
                                 ir::NodeId next);

}  // namespace cleave::passes
