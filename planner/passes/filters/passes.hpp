#pragma once

#include "planner/ir/graph.hpp"

namespace cleave::passes {

/// Moves each filter that cannot fault towards the inputs, as far as it drops the same rows and hides no failure. Each
/// conjunct becomes a step of its own. Nothing moves in a loop, into one or through a `send`.
ir::Graph push_filters(ir::Graph graph);
/// The same, for a job that another program may take over: nothing passes an operator that keeps what it gets of a live
/// stream.
ir::Graph push_filters_up_to_state(ir::Graph graph);

/// Where all that later steps want of a text or an array is one or two cheap scalars, computes those before a join or a
/// sort holds the column. `prune_columns` must come before it and after it.
ir::Graph narrow_columns(ir::Graph graph);

}  // namespace cleave::passes
