#pragma once

#include "planner/codegen/codegen.hpp"
#include "planner/kernels/analysis/cost_model.hpp"
#include "planner/kernels/analysis/liveness.hpp"

namespace cleave::codegen {

/// Where each of a scan's states stands in a key's record: a column for each, in order, and then the null flags.
plan::RecordLayout lay_out_states(const ir::Graph& graph, const Routine& routine);

/// A routine's steps as a kernel would have them.
ir::Block as_block(const std::vector<ir::RowStep>& steps);

/// Which arrays are still needed at each step of a routine, and at the end of the row.
kernels::Lifetimes live_arrays(const Routine& routine);

/// Returns the `next` arrays of a scan that can be made straight in their state's memory. It may add variants of
/// kernels to the graph and make the routine call them; such a call is right only if its result is made there.
/// A fault may leave a state half written, but it also ends the operator.
kernels::VariableSet update_states_in_place(ir::Graph& graph, Routine& routine,
                                            const std::vector<kernels::Cost>& costs);

/// These two are as in plan::Compute.
bool fails_after_scan(const Routine& routine);
bool may_spoil_state(const Routine& routine, const kernels::VariableSet& in_place);

}  // namespace cleave::codegen
