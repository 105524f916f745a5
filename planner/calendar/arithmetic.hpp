#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/calendar/dates.hpp"
#include "planner/calendar/zone.hpp"
#include "planner/ir/op.hpp"

// What the calendar's functions mean. Times are in microseconds, and a result that no time can hold is nothing.
namespace cleave::calendar {

/// What calendars and clocks show at some time.
struct LocalTime {
  std::int64_t days = 0;   ///< From 1970.
  std::int64_t clock = 0;  ///< Microseconds from midnight.

  /// Monday is 0.
  [[nodiscard]] std::int64_t weekday() const;
  /// January 1 is 0.
  [[nodiscard]] std::int64_t day_of_year() const;
  /// The day that gives its week a year and a number, by ISO 8601.
  [[nodiscard]] LocalTime thursday() const { return {days - weekday() + 3}; }
  [[nodiscard]] std::int64_t week() const { return thursday().day_of_year() / 7 + 1; }
};

LocalTime local_time(std::int64_t time, const Zone& zone);

/// The time at which the zone's clocks show what UTC's show at `local`. See `Zone::instant_of`.
std::optional<std::int64_t> from_local(std::int64_t local, const Zone& zone);

/// `part` is one of the operations from `Year` to `Week`.
std::int64_t part_of(ir::Op part, std::int64_t time, const Zone& zone);

/// Whether it is `day`, `week`, `month` or `year`.
bool is_unit(std::string_view name);
std::optional<std::int64_t> start_of(std::int64_t time, std::string_view unit, const Zone& zone);

std::optional<std::int64_t> add_days(std::int64_t time, std::int64_t days, const Zone& zone);
std::optional<std::int64_t> add_months(std::int64_t time, std::int64_t months, const Zone& zone);

}  // namespace cleave::calendar
