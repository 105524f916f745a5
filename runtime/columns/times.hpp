#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "runtime/columns/batch.hpp"

// The values of a column that can have a watermark: times, or integers of either width.
namespace cleave::columns {

inline std::int64_t time_at(const Column& times, std::size_t row) {
  return times.type.scalar == Scalar::I32 ? times.as<const std::int32_t>()[row] : times.as<const std::int64_t>()[row];
}

/// The column with i64 cells. Only one of i32 is copied, and then without its null flags.
inline Column with_wide_cells(const Column& column, std::size_t rows) {
  if (column.type.scalar != Scalar::I32) return column;
  Column wide = Column::make({Scalar::I64}, rows);
  std::copy_n(column.as<const std::int32_t>(), rows, wide.as<std::int64_t>());
  return wide;
}

/// The least that is not null, or else the greatest number.
inline std::int64_t least_time(const Column& times, std::size_t rows) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (std::size_t row = 0; row < rows; ++row) {
    if (!times.is_null(row)) least = std::min(least, time_at(times, row));
  }
  return least;
}

}  // namespace cleave::columns
