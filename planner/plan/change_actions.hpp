#pragma once

#include <cstddef>
#include <string_view>

#include "planner/plan/actions.hpp"

// The actions on changes. A stream of *changes* has a last column, an i64 *weight*: how many more copies of the row
// there are than in the round before. Its other columns are those of the whole stream, and it has no positions. Rows
// are the same only if their bits are. These stages start with no rows, keep them from round to round, and emit once
// their inputs have ended. What they emit is *net*: each row is there in this round, or was in the one before.
namespace cleave::plan {

/// A Join, Lookup or Without. One that fails names some faulty row, not the first.
struct MatchChanges {
  static constexpr std::string_view stored_as = "match_changes";
  std::size_t keys = 0;
  bool pairs = false;            ///< A left row is emitted with each right row of its key.
  bool keeps_matched = false;    ///< It is emitted once if there is any.
  bool keeps_unmatched = false;  ///< It is emitted once if there is none. With `pairs`, a bool tells which it is.
  bool repeats_fail = false;     ///< Two right rows of one key stop the run.
  bool unmatched_fail = false;
  // A side that is fixed has changes in the first round only, so less of the other need be kept.
  bool left_fixed = false;
  bool right_fixed = false;
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("pairs", pairs), tagged("keeps_matched", keeps_matched),
            tagged("keeps_unmatched", keeps_unmatched), tagged("repeats_fail", repeats_fail),
            tagged("unmatched_fail", unmatched_fail), tagged("left_fixed", left_fixed),
            tagged("right_fixed", right_fixed));
  }
};

inline MatchChanges on_changes(const Join& join) {
  return {.keys = join.keys, .pairs = true, .keeps_unmatched = join.outer};
}
inline MatchChanges on_changes(const Lookup& lookup) {
  return {.keys = lookup.keys,
          .pairs = true,
          .keeps_unmatched = lookup.unmatched == ir::Unmatched::Flag,
          .repeats_fail = true,
          .unmatched_fail = lookup.unmatched == ir::Unmatched::Fail};
}
inline MatchChanges on_changes(const Without& without) {
  return {.keys = without.keys, .keeps_matched = without.within, .keeps_unmatched = !without.within};
}

/// A Group in its Whole phase, of which no aggregate needs order.
struct GroupChanges {
  static constexpr std::string_view stored_as = "group_changes";
  Group group;
  void serialize(auto& archive) { archive(tagged("group", group)); }
};

struct DistinctChanges {
  static constexpr std::string_view stored_as = "distinct_changes";
  void serialize(auto& /*archive*/) {}
};

/// Takes a whole stream in every round, and emits how this shard's rows differ from those of the round before.
struct ToChanges {
  static constexpr std::string_view stored_as = "to_changes";
  void serialize(auto& /*archive*/) {}
};

/// Takes changes, and emits the whole stream in every round. A row must be retracted on the shard that has it.
struct ToWhole {
  static constexpr std::string_view stored_as = "to_whole";
  void serialize(auto& /*archive*/) {}
};

}  // namespace cleave::plan
