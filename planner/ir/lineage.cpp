#include "planner/ir/lineage.hpp"

#include <algorithm>
#include <map>

#include "planner/ir/analysis.hpp"

namespace cleave::ir {

Lineage::Lineage(const Graph& graph) {
  for (std::size_t id = 0; id < graph.variables.size(); ++id) roots_.push_back(static_cast<VariableId>(id));
  const auto follow = [&](const Define& step) {
    if (const auto copy = as_copy(graph, step)) roots_[static_cast<std::size_t>(copy->to)] = root(copy->from);
  };
  for (const Node& node : graph.nodes) {
    if (const auto* scan = std::get_if<Scan>(&node.op)) std::ranges::for_each(scan->steps, follow);
    if (const auto* map = std::get_if<Map>(&node.op)) {
      for (const RowStep& step : map->steps) {
        if (const auto* define = std::get_if<Define>(&step)) follow(*define);
      }
    }
  }
}

VariableId Lineage::root(VariableId column) const {
  const auto index = static_cast<std::size_t>(column);
  return index < roots_.size() ? roots_[index] : column;
}

Columns Lineage::roots(const Columns& columns) const {
  Columns found;
  for (const VariableId column : columns) found.push_back(root(column));
  return found;
}

std::vector<std::optional<std::size_t>> Lineage::find(const Columns& columns, const Columns& among) const {
  if (columns.empty()) return {};
  std::map<VariableId, std::size_t> indices;
  for (std::size_t index = 0; index < among.size(); ++index) indices.emplace(root(among[index]), index);
  std::vector<std::optional<std::size_t>> found;
  found.reserve(columns.size());
  for (const VariableId column : columns) {
    const auto index = indices.find(root(column));
    found.push_back(index == indices.end() ? std::nullopt : std::optional(index->second));
  }
  return found;
}

Columns Lineage::translate(const Columns& columns, const Columns& from, const Columns& to) const {
  Columns found;
  for (const std::optional<std::size_t> index : find(columns, from)) {
    if (index) found.push_back(to[*index]);
  }
  return found;
}

bool Lineage::within(const Columns& columns, const Columns& others) const {
  return std::ranges::all_of(find(columns, others), [](const auto& index) { return index.has_value(); });
}

}  // namespace cleave::ir
