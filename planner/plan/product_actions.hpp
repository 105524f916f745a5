#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/ir/tagged.hpp"
#include "planner/plan/actions.hpp"

// The stages of a *product*: pinned rows, the *edges*, that are matched with values which change, and then grouped by
// columns of their own. A shard has all the edges of its groups, and numbers their match keys. It asks once for those
// keys, and in each round an ordinary Lookup or Join at a key's owner answers with the key's number and its values.
namespace cleave::plan {

/// A Pin that holds its rows by group. Each round it emits one row of no columns, once they have all come.
struct IndexEdges {
  static constexpr std::string_view stored_as = "index_edges";
  std::size_t keys = 0;  ///< Of the match.
  std::vector<std::size_t> group_keys{};
  std::vector<std::size_t> kept{};  ///< The columns that the Product reads.
  bool must_match = false;          ///< An edge without a value stops the run.
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("group_keys", group_keys), tagged("kept", kept),
            tagged("must_match", must_match));
  }
};

/// Reads an IndexEdges. Emits each match key, its number and this shard's, in the first round of `Stage::kept_in` only.
struct AskForValues {
  static constexpr std::string_view stored_as = "ask_for_values";
  void serialize(auto& /*archive*/) {}
};

/// Emits in every round what it has been given so far. A checkpoint has none of that: a resumed job asks again.
struct KeepAsks {
  static constexpr std::string_view stored_as = "keep_asks";
  void serialize(auto& /*archive*/) {}
};

/// Reads an IndexEdges, and then answers: a key's number and its values. A *term* is an edge's `kept` columns and then
/// such values. Emits the keys of each group that has terms, and their aggregates.
struct Product {
  static constexpr std::string_view stored_as = "product";
  Group group{};         ///< It has no keys, and its arguments are among a term's columns and then those `made`.
  bool repeats = false;  ///< A key may have several answers.
  std::optional<Compute> compute{};  ///< Takes terms, and cannot fail. Its `passed` are not used.
  std::vector<ir::Field> made{};
  void serialize(auto& archive) {
    archive(tagged("group", group), tagged("repeats", repeats), tagged("compute", compute), tagged("made", made));
  }
};

}  // namespace cleave::plan
