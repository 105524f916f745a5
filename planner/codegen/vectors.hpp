#pragma once

#include <functional>

#include "planner/codegen/body.hpp"
#include "planner/graph/kernel.hpp"

namespace cleave::codegen {

/// Writes the whole loop, with the loops inside it, in a form that uses vectors and registers well; or writes nothing
/// and returns false. Only with `block` may it permute and block a band. `write_steps` writes a block the plain way; it
/// may be called any number of times, also on steps that are made here. The bits and the faults are the plain loop's.
bool write_vectorised(Body& body, const graph::For& loop, bool block,
                      const std::function<void(const graph::Block&)>& write_steps);

}  // namespace cleave::codegen
