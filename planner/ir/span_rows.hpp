#pragma once

#include <cstdint>

#include "planner/ir/traits.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

namespace cleave::ir {

/// After the last span that has rows, `repeat if` may ask for so many more rounds.
inline constexpr std::uint64_t max_quiet_rounds = 1'000'000;

/// In a loop over spans, which has one: those rows of its input whose `start` is the loop's counter. That input is just
/// outside the loop, and is sorted by `start`, which is never null.
struct SpanRows {
  VariableId start{};
  bool keeps_order = false;  ///< The rows had an order before that sort.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "over",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = {start},
                       .needs_order = true,
                       .blocking = Blocking::Yes,
                       .released_by = {{start}},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = keeps_order ? RowOrder::Kept : RowOrder::Lost,
            .may_fail = true,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
