#pragma once

#include <vector>

#include "planner/ir/graph.hpp"
#include "runtime/reference/value.hpp"

namespace cleave::reference {

/// The aggregate of one group of `rows` rows. Each argument has a value for each row, in order.
Value reduce(const ir::Graph& graph, const ir::Aggregate& aggregate, std::size_t rows,
             const std::vector<Values>& arguments);

}  // namespace cleave::reference
