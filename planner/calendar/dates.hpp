#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

// The Gregorian calendar over the whole range of `time`. The standard's years end at 32767, so dates are first moved
// by whole eras of 400 years, after which the calendar repeats.
namespace cleave::calendar {

inline constexpr std::int64_t second = 1'000'000;
inline constexpr std::int64_t minute = 60 * second;
inline constexpr std::int64_t hour = 60 * minute;
inline constexpr std::int64_t day = 24 * hour;
inline constexpr std::int64_t day_seconds = day / second;
inline constexpr std::int64_t era_years = 400;
inline constexpr std::int64_t era_days = 146'097;

inline constexpr std::array<std::string_view, 12> month_names = {"january",   "february", "march",    "april",
                                                                 "may",       "june",     "july",     "august",
                                                                 "september", "october",  "november", "december"};
inline constexpr std::array<std::string_view, 7> weekday_names = {"monday", "tuesday",  "wednesday", "thursday",
                                                                  "friday", "saturday", "sunday"};

struct Division {
  std::int64_t quotient;
  std::int64_t remainder;  ///< Never negative.
};

/// The divisor is positive.
constexpr Division divide_down(std::int64_t number, std::int64_t divisor) {
  const std::int64_t remainder = number % divisor;
  return {number / divisor - (remainder < 0 ? 1 : 0), remainder + (remainder < 0 ? divisor : 0)};
}

struct Date {
  std::int64_t year = 1970;
  unsigned month = 1;
  unsigned day = 1;
};

/// Days since 1970, or nothing if there is no such date.
inline std::optional<std::int64_t> days_of(const Date& date) {
  if (date.month > 12 || date.day > 31) return {};
  const std::chrono::year_month_day near{std::chrono::year(static_cast<int>(date.year % era_years)),
                                         std::chrono::month(date.month), std::chrono::day(date.day)};
  if (!near.ok()) return {};
  return std::chrono::sys_days(near).time_since_epoch().count() + date.year / era_years * era_days;
}

/// Whether the minute that starts at this time has such a second. A leap second can only end an hour.
inline bool has_second(std::int64_t start, std::int64_t number) {
  return number < 60 || (number == 60 && (start + minute) % hour == 0);
}

inline Date date_of(std::int64_t days) {
  const std::chrono::year_month_day near{std::chrono::sys_days(std::chrono::days(days % era_days))};
  return {static_cast<int>(near.year()) + days / era_days * era_years, static_cast<unsigned>(near.month()),
          static_cast<unsigned>(near.day())};
}

}  // namespace cleave::calendar
