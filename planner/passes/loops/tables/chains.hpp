#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "planner/ir/analysis.hpp"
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

/// The carried rows as a node emits them.
struct CarriedRows {
  ir::NodeId node = 0;
  ir::Columns columns;  ///< One for each carried column.
};

/// A part of that way within one loop, through steps that treat keys apart. It may have none.
struct Chain {
  CarriedRows from;
  CarriedRows to;
  std::vector<Link> links;  ///< In the order of the rows.
  /// The Next that takes its rows, or the Carry of an inner loop. Without one, another chain goes on from them.
  std::optional<ir::NodeId> taker{};
  /// The carried columns that can be a key: each row keeps them, and meets only rows that agree on them.
  std::vector<std::size_t> key_columns{};
  /// It is `without` and `union` alone, and the rows keep all their columns.
  bool only_edits = false;

  [[nodiscard]] bool has_changing_input() const { return std::ranges::any_of(links, &Link::has_changing_input); }
  /// The reader of `from` that is a part of the way.
  [[nodiscard]] ir::Reader entry() const {
    return links.empty() ? ir::Reader{taker.value()} : ir::Reader{links[0].node, links[0].port};
  }
};

/// Fills in what follows from a chain's ends and the nodes of its links.
void trace_columns(const ir::Graph& graph, const ir::Lineage& lineage, Chain& chain);

/// Whether a node is a Map that only copies columns.
bool only_renames(const ir::Graph& graph, const ir::Node& node);

/// That of a Lookup, Without or Join; else null.
const ir::Match* match_of(const ir::Operator& op);
ir::Match* match_of(ir::Operator& op);

/// Whether such a step drops a left row that matches nothing.
bool drops_unmatched(const ir::Operator& op);

}  // namespace cleave::passes
