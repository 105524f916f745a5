#pragma once

#include <vector>

#include "planner/graph/analysis.hpp"
#include "planner/shard/lineage.hpp"

namespace cleave::shard {

struct Clustering {
  graph::Columns key{};               ///< Columns of the Pin; none if its rows must keep their order.
  std::vector<graph::NodeId> path{};  ///< The nodes between it and the group.
};

/// A pinned stream that only feeds a `group` is best held with the rows of each key together, as a graph is in CSR
/// form: every round then visits the accumulators in order, not at random.
Clustering find_clustering(const graph::Graph& graph, const Lineage& lineage,
                           const std::vector<std::vector<graph::Reader>>& readers, graph::NodeId pin);

}  // namespace cleave::shard
