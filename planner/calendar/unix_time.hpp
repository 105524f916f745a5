#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/calendar/dates.hpp"

// Times that are written as a count from 1970.
namespace cleave::calendar {

inline constexpr std::int64_t millisecond = second / 1000;

/// What the format counts, if it is `unix` or `unix_ms`.
constexpr std::optional<std::int64_t> unix_unit(std::string_view format) {
  if (format == "unix") return second;
  if (format == "unix_ms") return millisecond;
  return {};
}

/// A count that lies outside the years 0 to 9999 is in a smaller unit than was said.
constexpr bool is_unix_time(auto time) { return time >= -719'528 * day && time < 2'932'897 * day; }

/// Whether a time that was read as milliseconds would lie between 2001 and 2106 if its count were of seconds.
constexpr bool looks_like_seconds(std::int64_t time) {
  return time >= 1'000'000'000 * millisecond && time < (std::int64_t{1} << 32) * millisecond;
}

}  // namespace cleave::calendar
