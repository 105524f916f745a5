#pragma once

#include <cstddef>
#include <vector>

#include "planner/ir/graph.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::api {

/// An output with `to=`, and the input on whose connections it replies.
struct ReplyRoute {
  std::size_t input = 0;
  std::size_t output = 0;
  bool direct = false;  ///< As for an io::Switchboard.
};

/// Throws a ProgramError for an output that has `to=` and no such input, or the address of an input and no `to=`.
std::vector<ReplyRoute> find_reply_routes(const ir::Graph& graph, const io::Bindings& bindings);

}  // namespace cleave::api
