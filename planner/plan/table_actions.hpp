#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "planner/ir/tables.hpp"
#include "planner/ir/tagged.hpp"

// The stages of a carried stream that is held as a table: see planner/ir/tables.hpp. A stage that is a version has the
// table's fields, so the columns of a port that reads it are those of the table.
namespace cleave::ir {

constexpr std::string_view stored_name(Settles value) {
  switch (value) {
    case Settles::AtOnce: return "at_once";
    case Settles::AfterOneRound: return "after_one_round";
    case Settles::WhenSeen: return "when_seen";
  }
  return {};
}

constexpr std::string_view stored_name(Fetched value) {
  switch (value) {
    case Fetched::Matches: return "matches";
    case Fetched::Repeated: return "repeated";
    case Fetched::Revised: return "revised";
  }
  return {};
}

constexpr std::string_view stored_name(Edit value) {
  switch (value) {
    case Edit::Erase: return "erase";
    case Edit::Insert: return "insert";
    case Edit::Replace: return "replace";
    case Edit::Revise: return "revise";
  }
  return {};
}

}  // namespace cleave::ir

namespace cleave::plan {

/// Stands for a Carry. It fills the table from its input, and gives the rows to the slot's Leave when the loop ends.
struct Hold {
  static constexpr std::string_view stored_as = "hold";
  std::size_t slot = 0;
  std::size_t table = 0;
  std::size_t keys = 0;
  ir::Settles settles = ir::Settles::AtOnce;
  void serialize(auto& archive) {
    archive(tagged("slot", slot), tagged("table", table), tagged("keys", keys), tagged("settles", settles));
  }
};

struct TableRows {
  static constexpr std::string_view stored_as = "table_rows";
  std::size_t table = 0;
  void serialize(auto& archive) { archive(tagged("table", table)); }
};

struct TableFetch {
  static constexpr std::string_view stored_as = "table_fetch";
  std::size_t table = 0;
  ir::Fetched fetched = ir::Fetched::Matches;
  void serialize(auto& archive) { archive(tagged("table", table), tagged("fetched", fetched)); }
};

/// A table's edits are applied in the order of their `place`, which counts from 0.
struct TableEdit {
  static constexpr std::string_view stored_as = "table_edit";
  std::size_t table = 0;
  ir::Edit edit = ir::Edit::Insert;
  std::size_t place = 0;
  void serialize(auto& archive) { archive(tagged("table", table), tagged("edit", edit), tagged("place", place)); }
};

// Each of these has the columns of the match that it is named for, and a version as its second input.

struct TableLookup {
  static constexpr std::string_view stored_as = "table_lookup";
  std::size_t table = 0;
  ir::Unmatched unmatched = ir::Unmatched::Fail;
  bool scattered = false;
  void serialize(auto& archive) {
    archive(tagged("table", table), tagged("unmatched", unmatched), tagged("scattered", scattered));
  }
};

struct TableWithout {
  static constexpr std::string_view stored_as = "table_without";
  std::size_t table = 0;
  bool within = false;
  void serialize(auto& archive) { archive(tagged("table", table), tagged("within", within)); }
};

struct TableJoin {
  static constexpr std::string_view stored_as = "table_join";
  std::size_t table = 0;
  bool outer = false;
  void serialize(auto& archive) { archive(tagged("table", table), tagged("outer", outer)); }
};

}  // namespace cleave::plan
