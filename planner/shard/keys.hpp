#pragma once

#include <optional>
#include <set>
#include <vector>

#include "planner/graph/graph.hpp"
#include "planner/shard/lineage.hpp"

namespace cleave::shard {

/// The columns on which rows of one input must agree to have to meet on one shard. No columns: all rows must meet.
/// Nothing: the operator takes rows wherever they are.
std::optional<graph::Columns> needed_key(const graph::Operator& op, std::size_t port);

/// How an operator pairs the rows of two inputs, if it does.
const graph::Match* match_of(const graph::Operator& op);

/// Picks the key of an exchange so that it serves as many of the operators downstream as it can.
class KeyChooser {
 public:
  KeyChooser(const graph::Graph& graph, const Lineage& lineage);

  /// Part or all of `allowed`, for rows that go on to be those of `stream`.
  [[nodiscard]] graph::Columns narrow(graph::Columns allowed, graph::NodeId stream) const {
    return narrow(std::move(allowed), wishes_[stream]);
  }

  /// Columns of the stream by which the operators after it would like it hashed; none if they have no such wish.
  [[nodiscard]] graph::Columns wished(graph::NodeId stream) const;

 private:
  void gather_wishes();
  [[nodiscard]] graph::Columns in_terms_of_input(const graph::Columns& wish, const graph::Operator& op,
                                                 std::size_t port) const;
  [[nodiscard]] graph::Columns narrow(graph::Columns allowed, const std::vector<graph::Columns>& wishes) const;

  const graph::Graph& graph_;
  const Lineage& lineage_;
  std::set<graph::VariableId> senders_;
  std::vector<std::vector<graph::Columns>> wishes_;  ///< For each stream, the keys needed after it, nearest first.
};

}  // namespace cleave::shard
