#pragma once

#include <cstddef>
#include <functional>
#include <map>

#include "planner/ir/graph.hpp"

// A variable is bound in one place. So a pass that changes where a column comes from must tell all its readers.
namespace cleave::ir {

/// From old variables to new ones of the same types. Those that it lacks stay.
using Renames = std::map<VariableId, VariableId>;

Expr renamed(const Expr& expression, const Renames& renames);
Columns renamed(Columns columns, const Renames& renames);
/// Renames what a node reads from one port, and for the first port what it passes on too.
void rename_port(Node& node, std::size_t port, const Renames& renames);

/// As `rewrite_nodes`, but the node that `rewrite` gives may emit other variables than the one that it was given. It
/// has as many columns, and each stands for the one that had its place.
void rewrite_renaming(Graph& graph, const std::function<NodeId(NodeId, Node)>& rewrite);

/// Drops each node that `is_replaced` holds for, unless one that stays reads it.
void drop_unread_nodes(Graph& graph, const std::function<bool(NodeId)>& is_replaced);

}  // namespace cleave::ir
