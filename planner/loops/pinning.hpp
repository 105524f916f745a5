#pragma once

#include "planner/graph/graph.hpp"

namespace cleave::loops {

/// Moves each node out of every loop whose rounds cannot change its rows, and lists what each loop then has `pinned`.
/// A node that may fault gets rows only if the loops that it has left are going to have a round.
graph::Graph hoist_invariants(graph::Graph graph);

/// Puts a Pin wherever a stream enters a loop. With `keep_indexes`, the invariant side of a `join`, and the right side
/// of a `lookup` or `without`, enters only once.
graph::Graph add_pins(graph::Graph graph, bool keep_indexes);

/// The outermost loop that a stream from `outside` enters on its way into `inside`.
graph::LoopId outermost_entered(const graph::Graph& graph, graph::LoopId outside, graph::LoopId inside);

}  // namespace cleave::loops
