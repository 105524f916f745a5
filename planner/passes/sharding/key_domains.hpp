#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/sharding/column_ranges.hpp"

namespace cleave::passes {

/// What the program and the samples tell of the values that keys take.
class KeyDomains {
 public:
  KeyDomains(const ir::Graph& graph, const ir::Lineage& lineage, const Estimates& estimates);

  /// Whether hashing a stream by a part of a key is likely to spread it much worse than the whole key would.
  enum class Loss : std::uint8_t { None, Unknown, Likely };
  [[nodiscard]] Loss loss_of(ir::NodeId stream, const ir::Columns& part, const ir::Columns& whole) const;

  /// A grid that lists the key's values, if they are few and known; else an empty one. Columns that are matched, merged
  /// or carried into each other have the same list, so that it costs no exchange.
  [[nodiscard]] ir::Grid list(const ir::Columns& key) const;

 private:
  /// Columns that have one list.
  struct Family {
    ir::Columns members{};
    std::vector<std::pair<ir::NodeId, ir::VariableId>> sampled{};  ///< The keys whose rows travel, and their streams.
    mutable std::optional<ir::KeyValues> values{};
  };

  void find_families();
  [[nodiscard]] ir::VariableId head_of(ir::VariableId column) const;
  [[nodiscard]] ir::KeyValues list_values(const Family& family) const;
  [[nodiscard]] double count_values(ir::NodeId stream, const ir::Columns& key) const;

  const ir::Graph& graph_;
  const ir::Lineage& lineage_;
  const Estimates& estimates_;
  ColumnRanges ranges_;
  std::map<ir::VariableId, ir::VariableId> parents_;  ///< Of lineage roots: a disjoint-set forest.
  std::map<ir::VariableId, Family> families_;         ///< By head.
};

}  // namespace cleave::passes
