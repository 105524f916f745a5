#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "planner/graph/graph.hpp"
#include "planner/language/syntax.hpp"

namespace cleave::language {

inline graph::Columns concatenate(graph::Columns first, const graph::Columns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline graph::Columns all_but(graph::Columns columns, const graph::Columns& unwanted) {
  const std::set<graph::VariableId> gone(unwanted.begin(), unwanted.end());
  std::erase_if(columns, [&](graph::VariableId column) { return gone.contains(column); });
  return columns;
}

/// The columns of a stream, in their order and by name.
class Row {
 public:
  explicit Row(const graph::Graph& graph, const graph::Columns& columns = {}) : graph_(graph) {
    for (const graph::VariableId column : columns) set(column);
  }

  [[nodiscard]] const graph::Columns& columns() const { return columns_; }
  [[nodiscard]] bool has(const std::string& name) const { return places_.contains(name); }

  [[nodiscard]] graph::VariableId operator[](const syntax::Name& name) const {
    if (has(name.text)) return columns_[places_.at(name.text)];
    std::vector<std::string> names;
    names.reserve(columns_.size());
    for (const graph::VariableId column : columns_) names.push_back(graph_[column].name);
    unknown(name.place, "column", name.text, names);
  }

  /// Replaces the column of that name where it stands, or appends it.
  void set(graph::VariableId column) {
    const auto [entry, fresh] = places_.try_emplace(graph_[column].name, columns_.size());
    if (fresh) columns_.emplace_back();
    columns_[entry->second] = column;
  }

  /// Fails at `place` if the name is taken.
  void append(graph::VariableId column, Place place) {
    if (has(graph_[column].name)) {
      fail(place, fmt::format("there is already a column named `{}`", graph_[column].name), "name each column once");
    }
    set(column);
  }

 private:
  const graph::Graph& graph_;
  graph::Columns columns_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace cleave::language
