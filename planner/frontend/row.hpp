#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "planner/frontend/syntax.hpp"
#include "planner/ir/graph.hpp"

namespace cleave::frontend {

inline ir::Columns all_but(ir::Columns columns, const ir::Columns& unwanted) {
  const std::set<ir::VariableId> gone(unwanted.begin(), unwanted.end());
  std::erase_if(columns, [&](ir::VariableId column) { return gone.contains(column); });
  return columns;
}

/// The columns of a stream, in their order and by name.
class Row {
 public:
  explicit Row(const ir::Graph& graph, const ir::Columns& columns = {}) : graph_(graph) {
    for (const ir::VariableId column : columns) set(column);
  }

  [[nodiscard]] ir::Columns columns() const {
    ir::Columns columns;
    columns.reserve(size());
    for (const std::optional<ir::VariableId> slot : slots_) {
      if (slot) columns.push_back(*slot);
    }
    return columns;
  }
  [[nodiscard]] std::size_t size() const { return indices_.size(); }
  [[nodiscard]] bool has(const std::string& name) const { return indices_.contains(name); }

  [[nodiscard]] ir::VariableId operator[](const syntax::Name& name) const {
    if (has(name.text)) return *slots_[indices_.at(name.text)];
    std::vector<std::string> names;
    names.reserve(size());
    for (const ir::VariableId column : columns()) names.push_back(graph_[column].name);
    unknown(name.span, "column", name.text, names);
  }

  /// Replaces the column of that name where it stands, or appends it.
  void set(ir::VariableId column) {
    const auto [entry, fresh] = indices_.try_emplace(graph_[column].name, slots_.size());
    if (fresh) slots_.emplace_back();
    slots_[entry->second] = column;
  }

  /// Fails at `span` if the name is taken.
  void append(ir::VariableId column, SourceSpan span) {
    if (has(graph_[column].name)) {
      fail(span, fmt::format("there is already a column named `{}`", graph_[column].name), "name each column once");
    }
    set(column);
  }

  /// Puts each copy in the place of its source, all at once. No two columns may then have one name.
  void rename(const std::vector<ir::Copy>& copies) {
    std::vector<std::size_t> places;
    places.reserve(copies.size());
    for (const ir::Copy& copy : copies) places.push_back(indices_.extract(graph_[copy.from].name).mapped());
    for (std::size_t at = 0; at < copies.size(); ++at) {
      indices_.emplace(graph_[copies[at].to].name, places[at]);
      slots_[places[at]] = copies[at].to;
    }
  }

  void erase(const std::string& name) {
    if (const auto entry = indices_.extract(name)) slots_[entry.mapped()].reset();
  }

 private:
  const ir::Graph& graph_;
  std::vector<std::optional<ir::VariableId>> slots_;  ///< An erased column leaves a gap, so that no other moves.
  std::unordered_map<std::string, std::size_t> indices_;
};

}  // namespace cleave::frontend
