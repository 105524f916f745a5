#pragma once

#include <optional>
#include <vector>

#include "planner/ir/graph.hpp"

namespace cleave::passes {

/// An earlier node that can stand in for a later one: it gives the same rows, and fails first whenever that one fails.
struct Twin {
  ir::NodeId node = 0;
  /// From each variable that the later one binds to the earlier one's. A Group's other aggregates are not listed.
  std::vector<ir::Copy> variables{};
};

/// For each node. A twin has none itself. Its inputs are those of the node, or share a twin with them.
std::vector<std::optional<Twin>> find_twins(const ir::Graph& graph);

}  // namespace cleave::passes
