#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/passes/loops/tables/courses.hpp"

namespace cleave::passes {

/// How a reader of the carried rows gets them from their table.
struct TableUse {
  enum class Way : std::uint8_t { Probe, Fetch, Replay };

  std::size_t chain = 0;           ///< It reads the version at which this one starts.
  ir::Reader first;                ///< That reader.
  std::vector<ir::NodeId> maps{};  ///< The steps from there to `last`. None can fail, and each has one reader.
  ir::Reader last;
  /// If `last` is a match that needs only the rows that it matches: for each of its keys, the carried column that it
  /// is, if any.
  std::vector<std::optional<std::size_t>> matched{};
  Way way = Way::Replay;
};

/// How a carried stream is to be held.
struct TableChoice {
  Course course;
  std::vector<std::size_t> key{};  ///< Among the carried columns.
  /// For each chain. Without it, its steps become edits. With it, they stay, and are run on the rows that may change.
  std::vector<std::optional<ir::Settles>> revises{};
  std::vector<TableUse> uses{};

  [[nodiscard]] ir::Settles settles() const { return std::ranges::max(revises).value_or(ir::Settles::AtOnce); }
};

/// Why a stream is better carried whole.
struct NoTable {
  std::string why;
  bool is_read_whole = false;  ///< Its rounds keep most of its rows, but a step takes them all.
};

std::variant<TableChoice, NoTable> choose_table(const ir::Graph& graph, const ir::Lineage& lineage,
                                                const std::vector<std::vector<ir::Reader>>& readers, ir::NodeId carry,
                                                ir::NodeId next);

/// The Next of each Carry.
std::map<ir::NodeId, ir::NodeId> find_carried(const ir::Graph& graph);

}  // namespace cleave::passes
