#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "planner/ir/graph.hpp"

namespace cleave::passes {

/// Works out what some steps of a loop do to an *idle* row: a carried row that matches no row which changes.
class IdleRow {
 public:
  /// What a Map does to it. Each says less than the one before.
  enum class Fate : std::uint8_t {
    Passes,   ///< It passes, and nothing can fail.
    Dropped,  ///< It is dropped, and nothing can fail.
    Steady,   ///< That depends on the row, but not on the round.
    Varies,
  };

  IdleRow(const ir::Graph& graph, std::size_t loop) : graph_(graph), loop_(loop) {}

  Fate pass(const ir::Map& map);
  /// The column has the value of another.
  void copy(ir::VariableId from, ir::VariableId to) { define(to, value_of(from)); }
  /// The flag of a match is false.
  void miss(ir::VariableId matched);

  /// Whether a column has the very value of the other.
  [[nodiscard]] bool is_copy(ir::VariableId column, ir::VariableId of) const;
  /// Whether it may differ from round to round.
  [[nodiscard]] bool varies(ir::VariableId column) const { return varies(value_of(column)); }

 private:
  void define(ir::VariableId column, const ir::Expr& value);
  [[nodiscard]] ir::Expr value_of(ir::VariableId column) const;
  [[nodiscard]] ir::Expr simplify(const ir::Expr& expression) const;
  [[nodiscard]] bool varies(const ir::Expr& expression) const;

  const ir::Graph& graph_;
  std::size_t loop_;
  std::map<ir::VariableId, ir::Expr> known_;  ///< Each is a constant or another variable.
  std::set<ir::VariableId> varying_;
};

}  // namespace cleave::passes
