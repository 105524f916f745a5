#pragma once

#include <optional>
#include <vector>

#include "planner/ir/traits.hpp"
#include "planner/ir/two_inputs.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

namespace cleave::ir {

/// A Lookup of the right row with the greatest `right_time` that is not above `left_time`. Both are times, or both are
/// i64s. Of ties it takes the last, unless `ties_fail`: then the tie with the least time and key stops the run.
struct AsOfLookup {
  Match match;
  std::vector<Copy> appended;
  Unmatched unmatched = Unmatched::Fail;
  VariableId left_time{};
  VariableId right_time{};
  bool ties_fail = false;  ///< The right side has no order.
  std::optional<VariableId> matched{};

  [[nodiscard]] Traits traits() const {
    return {
        .keyword = "lookup",
        .ports = {{.distribution = Distribution::Matched,
                   .key = match.left,
                   .reads = {left_time},
                   .needs_order = unmatched == Unmatched::Fail,
                   .blocking = Blocking::No,
                   .released_by = {{left_time, Holding::InOrder}},
                   .watermarks = Watermarks::Forwarded,
                   .copies = {}},
                  {.distribution = Distribution::Matched,
                   .key = match.right,
                   .reads = Columns{right_time} + sources_of(appended),
                   .needs_order = true,
                   .blocking = Blocking::Yes,
                   .released_by = {{.column = right_time, .holding = Holding::No, .bound = {}, .only_if_live = true}},
                   .watermarks = Watermarks::Dropped,
                   .copies = {}}},
        .passes = Passes::All,
        .binds = targets_of(appended) + (matched ? Columns{*matched} : Columns{}),
        .order = RowOrder::Kept,
        .may_fail = unmatched == Unmatched::Fail || ties_fail,
        .combines = false,
        .unique = Unique::AsInput,
        .cardinality = {Cardinality::Of::FirstInput}};
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
