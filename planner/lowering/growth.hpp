#pragma once

#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// The operators that a live input feeds and that no watermark or deadline lets forget, in the order of their lines.
std::vector<plan::Growth> find_growths(const ir::Graph& optimised);

/// What a live job says of them as it starts.
std::vector<std::string> growth_warnings(const plan::Plan& plan);

}  // namespace cleave::planner
