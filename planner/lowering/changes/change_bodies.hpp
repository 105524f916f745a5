#pragma once

#include <cstdint>
#include <optional>

#include "planner/ir/graph.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// Gives each loop that recomputes whole streams a second body, for the rounds in which little changes, and notes why
/// another gets none. With `forced`, as in plan::ChangeBody, a loop gets one whether or not that can pay.
void add_change_bodies(plan::Plan& plan, const ir::Graph& graph, std::optional<std::uint64_t> forced);

}  // namespace cleave::planner
