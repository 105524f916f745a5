#include "planner/frontend/operator_builder.hpp"

#include <utility>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/order.hpp"
#include "planner/frontend/sketch.hpp"

namespace cleave::frontend {
namespace {

ir::Columns check_keys(OperatorBuilder& builder, const syntax::Assigns& written) {
  Row keys(builder.graph);
  for (const syntax::Assign& key : written) {
    if (key.value) {
      const ir::Define define = define_columns(builder.scope, key, keys);
      builder.operands.define(define.targets[0], define.value);
    } else {
      keys.append(builder.row[key.targets[0]], key.targets[0].span);
    }
  }
  return keys.columns();
}

}  // namespace

OperatorBuilder::OperatorBuilder(Streams named, ir::NodeId first_input, const syntax::Name& word)
    : streams(named),
      graph(named.scope.context.graph),
      input(first_input),
      ordered(graph.nodes[input].ordered),
      keyword(word),
      row(graph, graph.nodes[input].columns),
      scope(named.scope.with_row(graph.nodes[input].columns)),
      operands(graph) {}

ir::NodeId OperatorBuilder::add(ir::Operator op, std::vector<ir::NodeId> inputs, ir::Columns columns) {
  const std::size_t location = graph.nodes[inputs[0]].location;
  return add_node(graph, std::move(op), std::move(inputs), std::move(columns), location, keyword.span);
}

ir::NodeId OperatorBuilder::add(ir::Operator op) { return add(std::move(op), {prepared()}, row.columns()); }

ir::NodeId OperatorBuilder::add_map(ir::NodeId from, std::vector<ir::RowStep> steps, ir::Columns columns) {
  return add(ir::Map{std::move(steps)}, {from}, std::move(columns));
}

ir::NodeId OperatorBuilder::prepared(ir::NodeId from, const Operands& computed) {
  if (computed.steps().empty()) return from;
  return add_map(from, computed.steps(), graph.nodes[from].columns + computed.defined());
}

VariableId OperatorBuilder::operand(const syntax::Expr& written) {
  return operands.column(settle(check_expression(scope, written)), sketch(*written));
}

void OperatorBuilder::require_order() const {
  if (ordered) return;
  fail(keyword.span, fmt::format("`{}` needs an ordered stream, and this one has no order", keyword.text),
       how_to_order(scope.context, input));
}

VariableId OperatorBuilder::new_column(const syntax::Name& name, const Type& type) {
  const VariableId column = scope.new_column(name, type);
  row.append(column, name.span);
  return column;
}

void OperatorBuilder::replace(VariableId column) {
  row.set(column);
  scope.show(column);
}

ir::Columns OperatorBuilder::visible_keys(const syntax::Assigns& written) {
  ir::Columns keys = check_keys(*this, written);
  for (const VariableId key : keys) {
    if (!row.has(graph[key].name)) scope.show(key);
  }
  return keys;
}

ir::Columns OperatorBuilder::appended_keys(const syntax::Assigns& written) {
  ir::Columns keys = check_keys(*this, written);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!written[i].value) continue;
    row.append(keys[i], written[i].targets[0].span);
    scope.show(keys[i]);
  }
  return keys;
}

ir::Define define_columns(Scope& scope, const syntax::Assign& assign, Row& row) {
  const Assigned assigned = check_assign(scope, assign);
  ir::Define define{{}, assigned.value};
  for (std::size_t i = 0; i < assign.targets.size(); ++i) {
    define.targets.push_back(scope.new_column(assign.targets[i], assigned.types[i]));
    row.append(define.targets.back(), assign.targets[i].span);
  }
  return define;
}

}  // namespace cleave::frontend
