#pragma once

#include "planner/passes/estimates/estimates.hpp"

namespace cleave::passes {

/// False if the stream is too large to copy, as one from a small but tightly packed file may be.
bool fits_every_shard(const Estimates& estimates, ir::NodeId stream);

/// Whether it is likely to cost less to give every shard the right side of this `join`, `lookup` or `without` than to
/// exchange its left side.
bool is_worth_replicating(const ir::Graph& graph, const Estimates& estimates, ir::NodeId matching);

}  // namespace cleave::passes
