#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/joins/assembly.hpp"

namespace cleave::passes {

/// The sizes of the parts of a JoinGraph, and the work of putting them together. A part's size does not depend on how
/// it was made. The unit of work is one look into a table that fits the cache.
class JoinCosts {
 public:
  JoinCosts(const ir::Graph& graph, const JoinGraph& joins, const JoinAssembly& assembly, const Estimates& estimates);

  [[nodiscard]] std::size_t relations() const { return sizes_.size(); }
  /// Whether the set is just the right side of a `within` or `without`.
  [[nodiscard]] bool is_test(Relations set) const;
  /// Whether the two have a key in common, or the right one is a test whose key the left has.
  [[nodiscard]] bool can_match(Relations left, Relations right) const;
  double rows(Relations set) { return size_of(set).rows; }
  /// Of the one step.
  double cost(Relations left, Relations right);
  /// Of all the steps that make the set.
  double cost(const JoinTree& tree, Relations set);

 private:
  struct Size {
    double rows = 1;
    double row_bytes = 0;
  };
  struct Member {
    Relations relation = 0;
    double values = 1;
    double hot_share = 0;  ///< Of the rows, which its most frequent value has; 0 unless that is hot.
  };
  /// A factor of the rows of each set that includes these relations.
  struct Factor {
    Relations needs = 0;
    double times = 1;
  };

  void add_compound_keys(const JoinAssembly& assembly, const Estimates& estimates);
  const Size& size_of(Relations set);
  /// Of the hottest key by which the right set would be held for the left.
  [[nodiscard]] double hot_share(Relations left, Relations right) const;

  const JoinGraph& joins_;
  std::vector<Size> sizes_;  ///< Of each relation.
  Relations tests_ = 0;
  std::vector<Relations> neighbours_;  ///< For each relation, those that have a key in common with it.
  std::vector<std::vector<Member>> classes_;
  std::vector<Factor> filters_;
  /// For each relation: how much more often it matches an earlier one than their keys would if they were independent.
  std::vector<std::vector<Factor>> compound_keys_;
  std::map<Relations, Size> known_;
};

}  // namespace cleave::passes
