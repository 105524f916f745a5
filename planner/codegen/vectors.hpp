#pragma once

#include <functional>

#include "planner/codegen/body.hpp"
#include "planner/ir/kernel.hpp"

namespace cleave::codegen {

/// Writes the whole loop, with the loops inside it, in a form that uses vectors and registers well; or writes nothing
/// and returns false. Only with `block` may it permute and block a band. `write_steps` writes a block the plain way; it
/// may be called any number of times, also on steps that are made here. The bits and the faults are the plain loop's.
bool write_vectorised(Body& body, const ir::For& loop, bool block,
                      const std::function<void(const ir::Block&)>& write_steps);

/// Whether the C compiler may be told to run iterations side by side. Temporary arrays would be shared between them.
bool is_vector_loop(const ir::Graph& graph, const ir::For& loop);

/// Declares a C type for vectors at any address, and returns its name. The next two take that as `vector`.
std::string declare_vector_type(Body& body, ir::Scalar scalar, std::int64_t lanes);
/// A new local with the scalar in every lane.
std::string write_broadcast(Body& body, const std::string& vector, std::int64_t lanes, const std::string& scalar);
/// A new local for an operation that `has_vector_form`. A statement of its own keeps GCC from folding `0.0 - x`.
std::string write_vector_operation(Body& body, const std::string& vector, const ir::Expression& operation,
                                   const std::vector<std::string>& operands);

}  // namespace cleave::codegen
