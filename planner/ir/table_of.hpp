#pragma once

#include <optional>

#include "planner/ir/graph.hpp"

namespace cleave::ir {

/// The table of which a node is a version, if it is one: see planner/ir/tables.hpp.
inline std::optional<Table> table_of(const Graph& graph, NodeId id) {
  // An inner loop's Carry and Leave are versions if it has taken a table over. The Leave of the table's own loop is
  // none.
  for (std::size_t loops_left = 0;; id = graph.nodes[id].inputs[0]) {
    const Operator& op = graph.nodes[id].op;
    if (const auto* carry = std::get_if<Carry>(&op)) {
      if (carry->table) return loops_left == 0 ? carry->table : std::nullopt;
      loops_left -= loops_left != 0 ? 1 : 0;
    } else if (std::holds_alternative<Leave>(op)) {
      ++loops_left;
    } else if (!std::holds_alternative<TableEdit>(op) && !std::holds_alternative<Pin>(op) &&
               !std::holds_alternative<Next>(op)) {
      return std::nullopt;
    }
  }
}

inline Columns key_of_table(const Carry& carry) {
  return {carry.to.begin(), carry.to.begin() + static_cast<std::ptrdiff_t>(carry.table.value().keys)};
}

}  // namespace cleave::ir
