#pragma once

#include "planner/codegen/body.hpp"
#include "planner/ir/kernel.hpp"

namespace cleave::codegen {

/// Starts the body of a loop. GCC 12 vectorises the interleaved accesses to an array as one group, and gets some such
/// loops wrong. This keeps it from vectorising those.
void keep_turns_in_order(Body& body, const ir::For& loop);

}  // namespace cleave::codegen
