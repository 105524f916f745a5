#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "planner/ir/analysis.hpp"

namespace cleave::passes {

/// A column of a node's rows.
struct KeySource {
  ir::NodeId node = 0;
  ir::VariableId column{};
};

/// A column of the rows that enter one port.
struct KeyTarget {
  ir::Reader reader;
  ir::VariableId column{};
};

/// Follows a key back from a port, through copies and through the keys that a match makes equal.
class KeyPaths {
 public:
  explicit KeyPaths(const ir::Graph& graph) : graph_(graph), readers_(ir::readers(graph)) {}

  /// At most so many columns that each have every value of the key, but for null. The nearest come first.
  [[nodiscard]] std::vector<KeySource> sources(const KeyTarget& key, std::size_t most) const;

  /// Given that the rows with some values of the key do not matter, the earliest places at which those may be dropped.
  /// Dropping any of them there hides no failure, adds none, and changes only rows with such a value.
  [[nodiscard]] std::vector<KeyTarget> targets(const KeyTarget& key) const;

  [[nodiscard]] ir::NodeId stream(const KeyTarget& key) const {
    return graph_.nodes[key.reader.node].inputs[key.reader.port];
  }

 private:
  [[nodiscard]] std::optional<ir::VariableId> on_port(ir::NodeId id, ir::VariableId column, std::size_t port) const;

  const ir::Graph& graph_;
  std::vector<std::vector<ir::Reader>> readers_;
};

}  // namespace cleave::passes
