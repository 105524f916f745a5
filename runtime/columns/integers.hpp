#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/columns/batch.hpp"

namespace cleave::columns {

/// A column that can have a watermark, with i64 cells. Only one of i32 is copied, and then without its null flags.
inline Column with_wide_cells(const Column& column, std::size_t rows) {
  if (column.type.scalar != Scalar::I32) return column;
  Column wide = Column::make({Scalar::I64}, rows);
  std::copy_n(column.as<const std::int32_t>(), rows, wide.as<std::int64_t>());
  return wide;
}

}  // namespace cleave::columns
