#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "planner/ir/expression.hpp"

// What a value such as `month(ts)` or `str(ts, "%F")` tells of the time that it is made from.
namespace cleave::passes {

/// A set of the numbers that a calendar and a clock give a time.
using TimeParts = std::uint8_t;

struct TimeReading {
  ir::Expr time;
  std::string zone;  ///< Empty for UTC.
  TimeParts parts = 0;
};

/// Gives what a variable was defined as, and any other expression as it is.
using Resolver = std::function<ir::Expr(const ir::Expr&)>;

/// Two rows that agree on the value agree on those parts of that time.
std::optional<TimeReading> reading_of(const ir::Expr& value, const Resolver& resolve);

/// The start of the shortest span of the calendar that is known to hold all the times which agree on the parts.
struct CalendarSpan {
  ir::Expr start;
  double seconds = 0;  ///< About how long it is.
};

/// Nothing if the parts come round again, as an hour does without its date.
std::optional<CalendarSpan> span_of(const TimeReading& reading);

}  // namespace cleave::passes
