#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "planner/ir/tagged.hpp"

// The stages of interval matches. In both of their inputs a column of times or of integers follows the keys. That of
// the left input is not emitted, though a later column may repeat it.
namespace cleave::plan {

/// Rows match if their keys are equal, and the left time less the right one is from `lowest` to `highest`.
struct IntervalMatch {
  std::size_t keys = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  void serialize(auto& archive) { archive(tagged("keys", keys), tagged("lowest", lowest), tagged("highest", highest)); }
};

/// Makes the columns of the right input that follow its time.
struct IntervalJoin {
  static constexpr std::string_view stored_as = "interval_join";
  IntervalMatch match;
  void serialize(auto& archive) { archive(tagged("match", match)); }
};

struct IntervalWithout {
  static constexpr std::string_view stored_as = "interval_without";
  IntervalMatch match;
  bool within = false;  ///< It keeps the rows that have a match, instead of the others.
  void serialize(auto& archive) { archive(tagged("match", match), tagged("within", within)); }
};

}  // namespace cleave::plan
