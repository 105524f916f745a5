#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/ir/lineage.hpp"

namespace cleave::passes {

/// Where a stream's rows are among the shards of a member: as if an exchange of this route had put them there.
struct Placement {
  ir::Route route = ir::Route::Any;
  ir::Columns key{};  ///< The hashed columns, as lineage roots. The stream may have dropped them since.
  ir::Grid grid{};
  bool operator==(const Placement&) const = default;
};

/// The placement of each stream of the graph that `place-exchanges` is building, and the exchanges that change them.
class Placements {
 public:
  /// Streams are nodes of `after`. With `pin`, one is exchanged outside the loops that it enters.
  Placements(const ir::Graph& before, ir::Graph& after, const ir::Lineage& lineage, bool pin)
      : before_(before), after_(after), lineage_(lineage), pin_(pin) {}

  /// Valid until the next node is recorded.
  const Placement& operator[](ir::NodeId stream) const { return placements_[stream]; }
  [[nodiscard]] bool is_hashed_within(ir::NodeId stream, const ir::Columns& key) const;
  /// How many sorts' keys its positions hold.
  [[nodiscard]] std::size_t stacked_sorts(ir::NodeId stream) const { return stacked_sorts_[stream]; }

  /// Records the placement of the node that was added last.
  ir::NodeId record(ir::NodeId id, Placement placement);
  /// Puts an exchange on a reader's port. Readers that need a stream placed alike share one, unless it is combined
  /// or serves an output.
  void move(ir::Node& reader, std::size_t port, ir::Exchange exchange);

 private:
  [[nodiscard]] std::size_t count_stacked_sorts(const ir::Node& node) const;

  const ir::Graph& before_;
  ir::Graph& after_;
  const ir::Lineage& lineage_;
  bool pin_;
  std::vector<Placement> placements_;
  std::vector<std::size_t> stacked_sorts_;
  std::map<std::tuple<ir::NodeId, ir::LoopId, ir::Route, ir::Columns, ir::Grid>, ir::NodeId> shared_;
};

/// Whether a node is row-wise steps that cost more than moving a row does.
bool is_costly_map(const ir::Node& node);

/// For the reason of an exchange, as in "`group` on line 3".
std::string name_step(const ir::Graph& graph, const ir::Node& node);

}  // namespace cleave::passes
