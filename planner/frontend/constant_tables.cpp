#include "planner/frontend/constant_tables.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "planner/frontend/exactness.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/lexer.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/streams.hpp"

namespace cleave::frontend {
namespace {

struct TableColumn {
  syntax::Name name;
  Values cells{};
};

/// In the order of the first row. The others may name them in any.
std::vector<TableColumn> check_cells(Scope& scope, const syntax::Table& table) {
  std::vector<TableColumn> columns;
  std::map<std::string, std::size_t> places;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    for (const syntax::Assign& assign : table.rows[row]) {
      const Values values = check_assign_apart(scope, assign);
      for (std::size_t at = 0; at < values.size(); ++at) {
        const syntax::Name& name = assign.targets[at];
        if (row == 0 && places.emplace(name.text, columns.size()).second) columns.push_back({name});
        if (!places.contains(name.text)) {
          fail(name.span, fmt::format("the first row of this table has no column `{}`", name.text),
               "give every row the same columns; a value may be `null`");
        }
        Values& cells = columns[places.at(name.text)].cells;
        if (cells.size() > row) {
          fail(name.span, fmt::format("there is already a column named `{}`", name.text), "name each column once");
        }
        cells.push_back(values[at]);
      }
    }
    for (const TableColumn& column : columns) {
      if (column.cells.size() > row) continue;
      fail(table.rows[row][0].targets[0].span, fmt::format("this row has no column `{}`", column.name.text),
           fmt::format("add one, such as `{} = null`", format_name(column.name.text)));
    }
  }
  return columns;
}

Type type_of_column(const TableColumn& column) {
  const Values& cells = column.cells;
  const auto typed = std::ranges::find_if_not(cells, &Value::is_null);
  if (typed == cells.end()) settle(cells[0]);
  if (std::optional<Type> type = common_type(cells)) return *type;
  const auto odd = std::ranges::find_if(cells, [&](const Value& cell) { return !common_type({*typed, cell}); });
  const Value& other = odd == cells.end() ? cells.back() : *odd;
  fail(other.span(), fmt::format("the column `{}` mixes {}", column.name.text, describe({*typed, other})),
       hint_for_pair(typed->type(), other.type(), "its values must have one type"));
}

/// A balanced tree of `if row < N`, whose leaves are the cells of the rows from `first` on.
Expr cell_of(const Expr& row, std::span<const Expr> cells, std::int64_t first) {
  if (cells.size() == 1) return cells[0];
  const std::size_t half = cells.size() / 2;
  const std::int64_t middle = first + static_cast<std::int64_t>(half);
  const Expr below = apply(Op::Less, {Scalar::Bool}, row->span, {row, constant(Scalar::I64, middle, row->span)});
  const Expr low = cell_of(row, cells.first(half), first);
  const Expr high = cell_of(row, cells.subspan(half), middle);
  Type type = low->type;
  type.optional |= high->type.optional;
  return ir::make({.op = Op::If, .type = std::move(type), .span = row->span, .operands = {below, low, high}});
}

}  // namespace

ir::NodeId add_table(Scope& scope, const syntax::Table& table) {
  ir::Graph& graph = scope.context.graph;
  const ir::Range range{graph.add({"row", {Scalar::I64}}), constant(Scalar::I64, std::int64_t{0}, table.span),
                        constant(Scalar::I64, std::int64_t{std::ssize(table.rows)}, table.span)};
  ir::Map map;
  ir::Columns columns;
  for (const TableColumn& column : check_cells(scope, table)) {
    const Type type = type_of_column(column);
    std::vector<Expr> cells;
    cells.reserve(column.cells.size());
    for (const Value& cell : column.cells) cells.push_back(widen_exactly(cell, type));
    columns.push_back(scope.new_column(column.name, type));
    map.steps.emplace_back(ir::Define{{columns.back()}, cell_of(graph.read(range.value, table.span), cells, 0)});
  }
  const std::size_t location = find_location(scope.context, table.at);
  const ir::NodeId numbers = add_node(graph, range, {}, {range.value}, location, table.span);
  return add_node(graph, std::move(map), {numbers}, std::move(columns), location, table.span);
}

}  // namespace cleave::frontend
