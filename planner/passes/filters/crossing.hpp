#pragma once

#include <optional>
#include <vector>

#include "planner/passes/filters/moving_filter.hpp"

namespace cleave::passes {

/// What becomes of the filters that come to an operator from its readers.
struct Crossing {
  MovingFilters after{};                ///< Those that stay.
  std::vector<MovingFilters> before{};  ///< For each of its ports.
  /// The operator no longer keeps rows without a match, so it has ceased to bind this flag, which is now always true.
  std::optional<ir::VariableId> freed_flag{};
};

/// Whether a filter on the right columns would pass it.
bool lets_filters_pass(const ir::Graph& graph, const ir::Node& node);

/// For a node that `lets_filters_pass`. It may make an inner join of a left one.
Crossing cross_operator(ir::Graph& graph, ir::NodeId node, MovingFilters filters);

}  // namespace cleave::passes
