#pragma once

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// Lets the exchanges that feed a `join`, `lookup`, `without` or `within` split the keys that prove hot at run time.
/// The result is then no longer hashed. So where a later step relies on that, this is done only if a sample shows a hot
/// key, and that step gets an exchange of its own. It follows `place_exchanges`.
ir::Graph split_hot_keys(ir::Graph graph, const Statistics& statistics, bool combine);

}  // namespace cleave::passes
