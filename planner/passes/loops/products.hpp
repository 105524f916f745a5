#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// A sparse matrix times a vector, in any spelling: pinned rows, the *edges*, are matched with values that change, and
/// then grouped by columns of their own. Each node but the `source` and the `group` has only the next as a reader.
struct Product {
  ir::NodeId source = 0;                 ///< Of the edges, outside the loop.
  std::vector<ir::NodeId> entry{};       ///< The Pin, and the exchange before it if only the match needed that.
  ir::NodeId match = 0;                  ///< A Lookup or a Join.
  std::vector<ir::NodeId> maps{};        ///< They cannot fail.
  std::optional<ir::NodeId> exchange{};  ///< Before the group, unless the edges are in place for it.
  ir::NodeId group = 0;
};

/// The products that are best run over edges which are held by group. The graph has its exchanges and Pins, and
/// `shards` has a count for each location.
std::vector<Product> find_products(const ir::Graph& graph, const Statistics& statistics,
                                   const std::vector<std::size_t>& shards);

}  // namespace cleave::passes
