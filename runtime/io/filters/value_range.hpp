#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "planner/ir/condition.hpp"
#include "runtime/columns/batch.hpp"

// Decides a Condition for rows that have not been read.
namespace cleave::io {

/// What is known of one field's values in some rows. The default knows nothing.
struct ValueRange {
  bool may_be_null = true;
  bool may_be_nan = true;
  bool may_have_values = true;  ///< That are neither null nor NaN. The bounds are of those, and need not be among them.
  std::optional<ir::Condition::Value> least{};
  std::optional<ir::Condition::Value> greatest{};
};

/// The range of rows that all have the value of this row. Nothing is known of an array.
ValueRange range_of(const columns::Column& column, std::size_t row);

/// False is a proof that none of the rows meets the condition. `range` is asked for a field by its number.
bool may_hold(const ir::Condition& condition, const std::function<ValueRange(std::size_t)>& range);

}  // namespace cleave::io
