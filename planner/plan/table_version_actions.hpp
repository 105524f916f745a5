#pragma once

#include <cstddef>
#include <string_view>

#include "planner/ir/tagged.hpp"

// The stages that let a round read several versions of one table, or only what has changed in it. The first input of
// each is a version: see planner/ir/tables.hpp.
namespace cleave::plan {

/// The same version, with the edits that lead to it applied. It first waits for its other inputs to end, whole or not:
/// those are the readers of the version before, and their rows are ignored.
struct TableCommit {
  static constexpr std::string_view stored_as = "table_commit";
  std::size_t table = 0;
  void serialize(auto& archive) { archive(tagged("table", table)); }
};

/// A version of a second table, which keeps the rows of its input when that is edited. Each round brings it up to date
/// with the changes of the first.
struct TableMirror {
  static constexpr std::string_view stored_as = "table_mirror";
  std::size_t table = 0;
  std::size_t mirror = 0;
  void serialize(auto& archive) { archive(tagged("table", table), tagged("mirror", mirror)); }
};

/// Emits the net changes of its port's columns since the round before, and in the first round all the rows.
struct TableChanges {
  static constexpr std::string_view stored_as = "table_changes";
  std::size_t table = 0;
  void serialize(auto& archive) { archive(tagged("table", table)); }
};

}  // namespace cleave::plan
