#pragma once

#include <optional>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/ir/lineage.hpp"

namespace cleave::passes {

/// One step on the way of the carried rows from their Carry to their Next.
struct Link {
  ir::NodeId node = 0;
  std::size_t port = 0;  ///< By which they come.
  /// For each carried column, the lineage root that has its next value as the rows come, if any has yet.
  std::vector<std::optional<ir::VariableId>> roots{};
  /// Of a second input that may differ from round to round, or of any `union`: the column that brings or matches each
  /// carried one, if there is such a column. Otherwise empty.
  std::vector<std::optional<ir::VariableId>> partners{};

  [[nodiscard]] bool has_changing_input() const { return !partners.empty(); }
};

/// Such a way, through steps that treat keys apart.
struct Chain {
  std::vector<Link> links;  ///< In the order of the rows.
  /// The carried columns that can be a key: each row keeps them, and meets only rows that agree on them.
  std::vector<std::size_t> key_columns{};
  /// It is `without` and `union` alone, and the rows keep all their columns.
  bool only_edits = false;
};

/// Some of the chains that end in a Next, the shortest first.
std::vector<Chain> find_chains(const ir::Graph& graph, const ir::Lineage& lineage, ir::NodeId carry, ir::NodeId next);

/// Whether a node is a Map that only copies columns.
bool only_renames(const ir::Graph& graph, const ir::Node& node);

/// That of a Lookup, Without or Join; else null.
const ir::Match* match_of(const ir::Operator& op);
ir::Match* match_of(ir::Operator& op);

/// Whether such a step drops a left row that matches nothing.
bool drops_unmatched(const ir::Operator& op);

}  // namespace cleave::passes
