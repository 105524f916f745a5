#pragma once

#include <optional>

#include "planner/ir/graph.hpp"

namespace cleave::ir {

/// The table of which a node is a version, if it is one: see planner/ir/tables.hpp.
inline std::optional<Table> table_of(const Graph& graph, NodeId id) {
  while (std::holds_alternative<TableEdit>(graph.nodes[id].op)) id = graph.nodes[id].inputs[0];
  const auto* const carry = std::get_if<Carry>(&graph.nodes[id].op);
  return carry != nullptr ? carry->table : std::nullopt;
}

inline Columns key_of_table(const Carry& carry) {
  return {carry.to.begin(), carry.to.begin() + static_cast<std::ptrdiff_t>(carry.table.value().keys)};
}

}  // namespace cleave::ir
