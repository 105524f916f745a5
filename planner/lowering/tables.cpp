// The stages that read and change a carried stream which is held as a table.

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "planner/ir/table_of.hpp"
#include "planner/lowering/lowering.hpp"

namespace cleave::planner {

using namespace ir;

namespace {

std::size_t id_of_table(const Graph& graph, const Node& reader) {
  const std::optional<Table> table = table_of(graph, reader.inputs[0]);
  if (!table) throw InternalError("an operator on tables reads a stream that is none");
  return table->id;
}

const std::string& name_of_table(const Graph& graph, const Node& reader) { return graph.nodes[reader.inputs[0]].name; }

}  // namespace

Stream Lowering::lower(const TableRows& /*rows*/) {
  return add(plan::TableRows{id_of_table(graph_, node())}, {read(input(), node().columns)}, node().columns,
             "replay " + name_of_table(graph_, node()));
}

Stream Lowering::lower(const TableFetch& fetch) {
  return add(plan::TableFetch{id_of_table(graph_, node()), fetch.fetched},
             {read(input(), node().columns), read(input(1), fetch.match.right)}, node().columns,
             fmt::format("fetch from {} by {}", name_of_table(graph_, node()), names(graph_, fetch.match.left)));
}

Stream Lowering::lower(const TableEdit& edit) {
  return add(plan::TableEdit{id_of_table(graph_, node()), edit.edit},
             {read(input(), {}), read(input(1), edit.match.right + edit.values)}, node().columns,
             fmt::format("{} rows of {}", traits_.keyword, name_of_table(graph_, node())));
}

/// A match whose second input is a table probes that, and builds no index.
plan::Action Lowering::in_place(plan::Action match) const {
  const std::optional<Table> table = node().inputs.size() == 2 ? table_of(graph_, node().inputs[1]) : std::nullopt;
  if (!table) return match;
  if (const auto* lookup = std::get_if<plan::Lookup>(&match)) {
    return plan::TableLookup{table->id, lookup->unmatched, lookup->scattered};
  }
  if (const auto* without = std::get_if<plan::Without>(&match)) return plan::TableWithout{table->id, without->within};
  return plan::TableJoin{table->id, std::get<plan::Join>(match).outer};
}

}  // namespace cleave::planner
