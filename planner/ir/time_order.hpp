#pragma once

#include <cstdint>
#include <vector>

#include "planner/ir/graph.hpp"

// Which column a stream is ordered by first.
namespace cleave::ir {

/// The node that gave an ordered stream its order.
NodeId order_origin(const Graph& graph, NodeId stream);

/// A column that never descends along a stream.
struct LeadingColumn {
  VariableId column{};
  std::int64_t offset = 0;  ///< How far it is above the first key of the stream's order.
};

/// The columns of a stream that its order goes by first: the first key of a `sort`, the bounds of a window, and copies
/// of those. Each comes before its copies.
std::vector<LeadingColumn> leading_columns(const Graph& graph, NodeId stream);

}  // namespace cleave::ir
