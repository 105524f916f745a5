#pragma once

#include <optional>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/graph.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/passes/sharding/keys.hpp"
#include "planner/passes/sharding/placements.hpp"

namespace cleave::passes {

/// Has each `send` take its rows straight to the shards that need them, so that they make one hop.
class SendRouter {
 public:
  /// It keeps references to all of these. `small` says which of the graph's streams are.
  SendRouter(const ir::Graph& graph, const ir::Lineage& lineage, const KeyChooser& keys, const std::vector<bool>& small)
      : graph_(graph), lineage_(lineage), keys_(keys), small_(small), readers_(ir::readers(graph)) {}

  /// Gives the exchange of that node its route, and says where the rows then are.
  Placement route(ir::NodeId id, ir::Exchange& exchange) const;

 private:
  /// The first reader of a stream that is neither a Map nor an Assert, unless the stream forks on the way there.
  [[nodiscard]] std::optional<ir::Reader> sole_reader(ir::NodeId id) const;
  /// Whether a step from the stream to that reader, which is its `sole_reader`, passes the test.
  [[nodiscard]] bool has_step_before(ir::NodeId id, ir::Reader reader, const auto& test) const;

  const ir::Graph& graph_;
  const ir::Lineage& lineage_;
  const KeyChooser& keys_;
  const std::vector<bool>& small_;
  std::vector<std::vector<ir::Reader>> readers_;
};

}  // namespace cleave::passes
