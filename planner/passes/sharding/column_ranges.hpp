#pragma once

#include <map>

#include "planner/ir/graph.hpp"
#include "planner/kernels/analysis/interval.hpp"

namespace cleave::passes {

/// The values that each integer column is likely to have. A carried column is taken to keep those that it starts with.
using ColumnRanges = std::map<ir::VariableId, kernels::Interval>;

ColumnRanges find_column_ranges(const ir::Graph& graph);

/// Every i64 if nothing is known.
inline kernels::Interval range_of(const ColumnRanges& ranges, ir::VariableId column) {
  const auto found = ranges.find(column);
  return found != ranges.end() ? found->second : kernels::Interval();
}

}  // namespace cleave::passes
