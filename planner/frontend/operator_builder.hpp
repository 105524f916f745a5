#pragma once

#include <string_view>
#include <vector>

#include "planner/frontend/aggregates.hpp"
#include "planner/frontend/row.hpp"
#include "planner/frontend/streams.hpp"

namespace cleave::frontend {

/// What the check of one operator works on, and how it adds that operator's nodes to the graph.
struct OperatorBuilder {
  OperatorBuilder(Streams named, ir::NodeId first_input, const syntax::Name& word);

  /// Adds a node at the location of its first input.
  ir::NodeId add(ir::Operator op, std::vector<ir::NodeId> inputs, ir::Columns columns);
  /// Adds a node that reads `prepared()` and emits `row`.
  ir::NodeId add(ir::Operator op);
  ir::NodeId add_map(ir::NodeId from, std::vector<ir::RowStep> steps, ir::Columns columns);

  /// Adds the Map that computes the operands after an input, if there are any, and gives the node to read.
  ir::NodeId prepared(ir::NodeId from, const Operands& computed);
  ir::NodeId prepared() { return prepared(input, operands); }

  /// The column that has an expression's value: one of the input's, or a new one among the `operands`.
  VariableId operand(const syntax::Expr& written);

  /// Fails unless the input is ordered.
  void require_order() const;

  /// Appends a new column to `row`. It is not put in scope.
  VariableId new_column(const syntax::Name& name, const Type& type);
  /// Puts a column in `row` and in scope, in place of any other of its name.
  void replace(VariableId column);

  /// Checks the keys after `by`. The computed ones come into scope, unless a column has the same name.
  ir::Columns visible_keys(const syntax::Assigns& written);
  /// Checks the keys after `by`. The computed ones join `row`.
  ir::Columns appended_keys(const syntax::Assigns& written);

  Streams streams;
  ir::Graph& graph;
  ir::NodeId input;
  bool ordered;  ///< Of the input.
  const syntax::Name& keyword;
  Row row;  ///< Starts as the input's columns, and becomes the result's.
  Scope scope;
  Operands operands;  ///< For the first input.
};

/// Checks an assignment whose targets are new columns, and appends them to `row`.
ir::Define define_columns(Scope& scope, const syntax::Assign& assign, Row& row);

}  // namespace cleave::frontend
