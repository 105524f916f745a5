#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "planner/ir/two_inputs.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// The matches that have an interval, beside any keys.
namespace cleave::ir {

/// `right + lowest <= left <= right + highest`, without overflow. Both columns are times, or both are integers.
struct MatchInterval {
  VariableId left{};
  VariableId right{};
  std::int64_t lowest = 0;  ///< Not above `highest`. Both can be negated.
  std::int64_t highest = 0;

  /// The same pairs, with the sides swapped.
  [[nodiscard]] MatchInterval mirrored() const { return {right, left, -highest, -lowest}; }
};

struct IntervalJoin {
  Match match;
  MatchInterval interval;
  std::vector<Copy> appended;

  [[nodiscard]] Traits traits() const {
    // A later pair has a later row of one side or the other.
    std::vector<Derived> from_left{{interval.left, interval.left}};
    std::vector<Derived> from_right{{interval.right, interval.left, {add_step(interval.lowest)}}};
    if (const auto kept = std::ranges::find(appended, interval.right, &Copy::from); kept != appended.end()) {
      from_left.push_back({interval.left, kept->to, {add_step(-1 - interval.highest)}});
      from_right.push_back({interval.right, kept->to});
    }
    return {.keyword = "join",
            .ports = {{.distribution = Distribution::Matched,
                       .key = match.left,
                       .reads = {interval.left},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::OnlyDerived,
                       .copies = {},
                       .derived = from_left,
                       .watched = {interval.left}},
                      {.distribution = Distribution::Matched,
                       .key = match.right,
                       .reads = Columns{interval.right} + sources_of(appended),
                       .needs_order = false,
                       .blocking = Blocking::IfItEnds,
                       .released_by = {},
                       .watermarks = Watermarks::OnlyDerived,
                       .copies = {},
                       .derived = from_right,
                       .watched = {interval.right}}},
            .passes = Passes::All,
            .binds = targets_of(appended),
            .order = RowOrder::Lost,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::Product}};
  }
};

/// The left rows that match nothing, or with `within` those that match something.
struct IntervalWithout {
  Match match;
  MatchInterval interval;
  bool within = false;

  [[nodiscard]] Traits traits() const {
    return {.keyword = within ? "within" : "without",
            .ports = {{.distribution = Distribution::Matched,
                       .key = match.left,
                       .reads = {interval.left},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {{interval.left, Holding::InOrder, {add_step(interval.lowest)}}},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}},
                      {.distribution = Distribution::Matched,
                       .key = match.right,
                       .reads = {interval.right},
                       .needs_order = false,
                       .blocking = Blocking::Yes,
                       .released_by = {{.column = interval.right, .only_if_live = true}},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Kept,
            .may_fail = false,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
