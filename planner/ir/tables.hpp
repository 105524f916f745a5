#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "planner/ir/two_inputs.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// The operators on a carried stream that is held as a table. Only the planner makes them.
//
// A *version* of a table is a Carry with a `table`, or a TableEdit. It has the Carry's columns, and is placed as they
// are, but no rows flow in it: its end says that the table can be read. Its readers are the operators here, a Next, and
// a Lookup, Without or Join that has it as its second input, and whose keys are the table's, in their order.
namespace cleave::ir {

/// When the steps that revise a table cease to change the rows of a key that no other stream names.
enum class Settles : std::uint8_t {
  AtOnce,
  AfterOneRound,  ///< They change the rows that the table starts with, but not their own results.
  WhenSeen,       ///< Once a round has left those rows as they were.
};

struct Table {
  std::size_t id = 0;
  std::size_t keys = 0;  ///< So many leading columns of the Carry.
  Settles settles = Settles::AtOnce;
};

inline PortTraits table_port(Columns key, Columns reads, Blocking blocking) {
  return {.distribution = key.empty() ? Distribution::Any : Distribution::ByKey,
          .key = std::move(key),
          .reads = std::move(reads),
          .needs_order = false,
          .blocking = blocking,
          .released_by = {},
          .watermarks = Watermarks::Dropped,
          .copies = {}};
}

/// The traits of an operator whose first port is a version, and which emits that version's columns.
inline Traits table_traits(const char* keyword, std::vector<PortTraits> ports) {
  return {.keyword = keyword,
          .ports = std::move(ports),
          .passes = Passes::All,
          .binds = {},
          .order = RowOrder::Lost,
          .may_fail = false,
          .combines = false,
          .unique = Unique::Unknown,
          .cardinality = {Cardinality::Of::FirstInput}};
}

/// All the rows of a version.
struct TableRows {
  [[nodiscard]] Traits traits() const { return table_traits("replay", {table_port({}, {}, Blocking::Yes)}); }
};

enum class Fetched : std::uint8_t {
  Matches,   ///< The rows that match a key of the second input.
  Repeated,  ///< Those, and the rows of every key that has several, on which a `lookup` may have to fail.
  Revised,   ///< Those of its keys, with nulls as values, and of the keys that have not settled. See Edit::Revise.
};

/// Some of the rows of a version, each once.
struct TableFetch {
  Match match;  ///< The table's key, and the columns of the second input.
  Fetched fetched = Fetched::Matches;

  [[nodiscard]] Traits traits() const {
    return table_traits("fetch",
                        {table_port(match.left, {}, Blocking::Yes), table_port(match.right, {}, Blocking::Yes)});
  }
};

enum class Edit : std::uint8_t {
  Erase,    ///< `without`.
  Insert,   ///< `union`.
  Replace,  ///< Both, with the same rows. No column of the key is optional.
  Revise,   ///< The rows take the place of all that this round has fetched as `Revised`.
};

/// The next version. The table is changed when the round ends.
struct TableEdit {
  Edit edit = Edit::Insert;
  Match match;       ///< The table's key, and the columns of the second input.
  Columns values{};  ///< Unless it erases: that input's columns for the rest of the table's.

  [[nodiscard]] Traits traits() const {
    const char* const keyword = edit == Edit::Erase ? "erase" : edit == Edit::Insert ? "insert" : "replace";
    return table_traits(keyword,
                        {table_port(match.left, {}, Blocking::Yes), table_port(match.right, values, Blocking::Yes)});
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
