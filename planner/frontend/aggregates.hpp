#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "planner/frontend/scope.hpp"

namespace cleave::frontend {

bool is_aggregate(const std::string& name);
std::vector<std::string> aggregate_names();

/// The values that an operator needs as columns, and the steps of the Map that computes them before it.
class Operands {
 public:
  explicit Operands(ir::Graph& graph) : graph_(graph) {}

  /// A plain column is itself, and equal expressions share one. `role` names a new one.
  VariableId column(const Expr& value, const std::string& role);
  void define(VariableId column, Expr value);

  [[nodiscard]] const std::vector<ir::RowStep>& steps() const { return steps_; }
  [[nodiscard]] const ir::Columns& defined() const { return defined_; }

 private:
  ir::Graph& graph_;
  std::vector<ir::RowStep> steps_;
  ir::Columns defined_;
  std::map<std::string, VariableId> known_;
};

/// Collects the aggregates that the assignments of one operator call. Equal ones are computed once.
class Aggregates {
 public:
  /// `row` is what the arguments see. Without keys a group may have no row, so more results are optional.
  /// Only the rows that pass `when` are aggregated, so no other row may fault in an argument.
  Aggregates(Scope& row, Operands& operands, bool keyed, bool ordered, std::optional<VariableId> when)
      : row_(row), operands_(operands), keyed_(keyed), ordered_(ordered), when_(when) {}

  /// The value, in terms of the result of the aggregate.
  Expr call(const syntax::Expression& call);
  [[nodiscard]] bool has_column(const std::string& name) const { return row_.values.find(name) != nullptr; }
  /// Those that were called for the first time since the last call are for this column.
  void assign_to(const std::string& column);
  [[nodiscard]] const std::vector<ir::Aggregate>& all() const { return aggregates_; }

 private:
  [[nodiscard]] Expr guarded(const Expr& argument) const;
  [[nodiscard]] Type result_type(ir::Reducer reducer, const std::vector<Expr>& arguments) const;
  VariableId result_of(ir::Aggregate aggregate, const std::string& name, const Type& type);

  Scope& row_;
  Operands& operands_;
  bool keyed_;
  bool ordered_;
  std::optional<VariableId> when_;
  std::vector<ir::Aggregate> aggregates_;
  std::map<std::tuple<ir::Reducer, ir::Columns, double, std::string>, VariableId> known_;
};

}  // namespace cleave::frontend
