#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "planner/ir/error.hpp"
#include "planner/ir/fault.hpp"

namespace cleave::io {

/// A row that `--skip-failures` has dropped. Unless the job is live, `--rejects` has these last, in ascending order.
struct FailedRow {
  /// The place of the input or range whose order the row has, if it has such an order, and its place in that.
  ir::SourceSpan origin{};
  std::int64_t position = 0;
  std::string line{};  ///< For `--rejects`.
  auto operator<=>(const FailedRow&) const = default;
};

/// A line of `--rejects`, for a row that has failed at this place of the program. `row` is JSON.
std::string failure_line(const ir::SourceText& source, ir::SourceSpan span, ir::Fault fault, std::string_view detail,
                         std::string row);

}  // namespace cleave::io
