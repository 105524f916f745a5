#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "planner/ir/aggregate.hpp"
#include "planner/ir/traits.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

namespace cleave::ir {

/// Gives each row the aggregates of its *frame*: itself, and the rows of its key that are near enough before it.
struct Rolling {
  Columns keys;
  /// The input is ordered by it first. A row in which it is null is in no frame but its own.
  std::optional<VariableId> time{};
  std::int64_t size = 1;  ///< Above zero: rows, or with a `time` microseconds.
  std::vector<Aggregate> aggregates{};

  [[nodiscard]] Traits traits() const {
    return {.keyword = "rolling",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = (time ? Columns{*time} : Columns{}) + arguments_of(aggregates),
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .watched = keys}},
            .passes = Passes::All,
            .binds = results_of(aggregates),
            .order = RowOrder::Kept,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
