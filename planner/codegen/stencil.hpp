#pragma once

#include <functional>

#include "planner/codegen/body.hpp"

namespace cleave::codegen {

/// Writes an independent loop in whole vectors, if it assigns one float from more elements than there are registers.
/// The C compiler would give each element a pointer of its own, finish one sum before it starts the next, and spill.
/// `write_steps` writes the body for the iterations that fill no vector. False if nothing was written.
bool write_wide_stencil(Body& body, const graph::For& loop,
                        const std::function<void(const graph::Block&)>& write_steps);

}  // namespace cleave::codegen
