#pragma once

#include <cstddef>
#include <set>

#include "planner/ir/graph.hpp"

namespace cleave::ir {

/// Puts the nodes back in topological order, after a pass has appended some that older ones read. The first `old_nodes`
/// keep their order, except that one waits for its inputs. Each of the others comes as soon as it can. No node that
/// stays may read one that is `dropped`.
void sort_nodes(Graph& graph, std::size_t old_nodes, const std::set<NodeId>& dropped = {});

}  // namespace cleave::ir
