#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "planner/ir/renaming.hpp"

namespace cleave::passes {

/// A set of a JoinGraph's relations, with a bit for each.
using Relations = std::uint64_t;

constexpr Relations only(std::size_t relation) { return Relations{1} << relation; }
constexpr bool includes(Relations set, Relations part) { return (set & part) == part; }

/// For each set of several relations that is made on the way, the part that is its left side.
using JoinTree = std::map<Relations, Relations>;

/// A tree of inner joins without its shape. Its *attributes* are variables that nothing binds: one stream may enter it
/// twice, so its own variables could not tell the columns apart.
struct JoinGraph {
  struct Relation {
    ir::NodeId stream = 0;
    ir::SourceSpan span{};  ///< Of the step that brings it in.
    ir::Renames columns{};  ///< From attributes. None if it is a test.
    /// A *test* is the right side of a `within` or `without`: this node, whose left key these attributes are.
    std::optional<ir::NodeId> test{};
    ir::Columns tested{};
  };

  struct Filter {
    ir::Expr condition;  ///< Of attributes.
    Relations needs = 0;
    ir::NodeId map = 0;  ///< Where it was written.
  };

  std::vector<Relation> relations{};  ///< In the written order.
  std::map<ir::VariableId, Relations> needs{};
  std::map<ir::VariableId, ir::Expr> computed{};
  std::vector<Filter> filters{};
  /// The attributes of each class are equal as keys in every row of the result. Each is of one relation.
  std::vector<ir::Columns> classes{};
  JoinTree written{};
  ir::Columns result{};  ///< The attribute of each of the root's columns.

  /// The members of a class that these relations have.
  [[nodiscard]] ir::Columns members_in(const ir::Columns& equal, Relations set) const;
  /// The attribute if these relations have it, or else one of theirs that will turn out equal to it.
  [[nodiscard]] std::optional<ir::VariableId> stand_in(ir::VariableId attribute, Relations set) const;
};

/// Takes apart the root and the `interior` nodes that lead to it: inner joins, `within`, `without` and movable Maps,
/// with fewer than 64 in all.
JoinGraph flatten_joins(ir::Graph& graph, ir::NodeId root, const std::set<ir::NodeId>& interior);

}  // namespace cleave::passes
