#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/passes/sharding/key_domains.hpp"

namespace cleave::passes {

/// Picks the key of an exchange so that it serves as many of the operators downstream as it can.
class KeyChooser {
 public:
  /// `grids` has one for each `halo`. Without `domains` it takes no account of the values that keys have.
  KeyChooser(const ir::Graph& graph, const ir::Lineage& lineage, const std::map<ir::NodeId, ir::Grid>& grids,
             std::optional<KeyDomains> domains);

  /// The part of `allowed`, the key of the node `stream`, that the operators after that node accept too; or all of it.
  [[nodiscard]] ir::Columns narrow(ir::Columns allowed, ir::NodeId stream) const {
    // The key of a table is among the Carry's own columns, which its input does not have.
    const ir::Node& node = graph_.nodes[stream];
    const ir::NodeId rows = std::holds_alternative<ir::Carry>(node.op) ? stream : node.inputs[0];
    return narrow(std::move(allowed), rows, preferred_keys_[stream]);
  }

  /// Whether the stream is known to spread much worse by these of its columns than by the whole key.
  [[nodiscard]] bool crowds(ir::NodeId stream, const ir::Columns& part, const ir::Columns& whole) const {
    return loss_of(stream, part, whole) == KeyDomains::Loss::Likely;
  }

  /// The columns of the stream by which the operators after it would like it hashed; empty if there are none.
  [[nodiscard]] ir::Columns preferred(ir::NodeId stream) const;

  /// The grid by which a `halo` downstream wants rows of this key placed, or else one that lists its few values, or
  /// else an empty one.
  [[nodiscard]] ir::Grid grid_of(const ir::Columns& key) const;

 private:
  [[nodiscard]] ir::Grid tile_grid_of(const ir::Columns& key) const;
  [[nodiscard]] KeyDomains::Loss loss_of(ir::NodeId stream, const ir::Columns& part, const ir::Columns& whole) const;
  void pass_on_grid(const ir::Columns& from, const ir::Columns& to);
  void gather_preferred_keys();
  [[nodiscard]] ir::Columns in_terms_of_input(const ir::Columns& key, const ir::Traits& traits, std::size_t port) const;
  [[nodiscard]] ir::Columns narrow(ir::Columns allowed, ir::NodeId rows,
                                   const std::vector<ir::Columns>& preferred_keys) const;

  const ir::Graph& graph_;
  const ir::Lineage& lineage_;
  std::optional<KeyDomains> domains_;
  std::set<ir::VariableId> senders_;
  std::map<ir::Columns, ir::Grid> grids_;                 ///< By the lineage roots of a key.
  std::vector<std::vector<ir::Columns>> preferred_keys_;  ///< For each stream, the keys needed after it, nearest first.
};

}  // namespace cleave::passes
