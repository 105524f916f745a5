#pragma once

#include "planner/codegen/body.hpp"
#include "planner/ir/kernel.hpp"

namespace cleave::codegen {

/// Starts the body of a loop that is written the plain way. GCC 12 may vectorise one whose turns depend on each other,
/// and then moves a group of interleaved stores, or loads, past an access that depends on them. This keeps it from
/// that.
void keep_turns_in_order(Body& body, const ir::For& loop);

}  // namespace cleave::codegen
