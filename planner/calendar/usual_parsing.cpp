#include <span>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/dates.hpp"
#include "planner/calendar/parsing.hpp"
#include "planner/calendar/text_cursor.hpp"

// The spellings of a time that need no format.
namespace cleave::calendar {
namespace {

using scanning::Cursor;
using scanning::narrow;
using scanning::Wide;

/// The number, from 1, of the name that stands there in full or as its first three letters.
std::optional<unsigned> take_name(Cursor& cursor, std::span<const std::string_view> names) {
  for (unsigned index = 0; index < names.size(); ++index) {
    if (cursor.take(names[index]) || cursor.take(names[index].substr(0, 3))) return index + 1;
  }
  return {};
}

std::optional<unsigned> take_month_name(Cursor& cursor) {
  const auto month = take_name(cursor, month_names);
  if (month == 9) cursor.take("t");
  if (month) cursor.take(".");
  return month;
}

void skip_weekday(Cursor& cursor) {
  if (!take_name(cursor, weekday_names)) return;
  cursor.take(",");
  cursor.spaces();
}

/// `31 Jan 2001`, `31-Jan-2001`, or `31.01.2001`: with points, the day comes before the month.
std::optional<std::int64_t> take_day_first(Cursor& cursor) {
  const auto day = cursor.number(1, 2);
  const std::string_view mark = cursor.take("-") ? "-" : cursor.take("/") ? "/" : cursor.take(".") ? "." : "";
  cursor.spaces();
  std::optional<std::int64_t> month;
  if (mark == "." && cursor.at_digit()) {
    month = cursor.number(1, 2);
    if (!cursor.take(".")) return {};
  } else {
    month = take_month_name(cursor);
    if (mark != "." && !cursor.take(mark)) return {};
  }
  cursor.spaces();
  const auto year = cursor.number(4, 4);
  if (!day || !month || !year) return {};
  return calendar::days_of({*year, static_cast<unsigned>(*month), static_cast<unsigned>(*day)});
}

std::optional<std::int64_t> take_date(Cursor& cursor) {
  const int sign = cursor.sign();
  if (const auto year = cursor.number(4, sign == 0 ? 4 : 6)) {
    const std::string_view between = cursor.take("-") ? "-" : cursor.take("/") ? "/" : cursor.take(".") ? "." : "";
    const std::size_t fewest_digits = between.empty() ? 2 : 1;
    const auto month = cursor.number(fewest_digits, 2);
    const auto day = cursor.take(between) ? cursor.number(fewest_digits, 2) : std::nullopt;
    if (!month || !day) return {};
    return calendar::days_of({sign < 0 ? -*year : *year, static_cast<unsigned>(*month), static_cast<unsigned>(*day)});
  }
  if (sign != 0) return {};
  skip_weekday(cursor);
  if (cursor.at_digit()) return take_day_first(cursor);
  const auto month = take_month_name(cursor);
  if (!month || !cursor.spaces()) return {};
  const auto day = cursor.number(1, 2);
  cursor.take(",");
  const auto year = cursor.spaces() ? cursor.number(4, 4) : std::nullopt;
  if (!day || !year) return {};
  return calendar::days_of({*year, *month, static_cast<unsigned>(*day)});
}

/// How far the zone, if one is there, is ahead of UTC.
std::optional<std::int64_t> take_zone(Cursor& cursor) {
  if (cursor.take("z") || cursor.take("utc") || cursor.take("gmt")) return 0;
  const int sign = cursor.sign();
  if (sign == 0) return 0;
  const auto hours = cursor.number(2, 2);
  const auto minutes = cursor.take(":") || !cursor.done() ? cursor.number(2, 2) : 0;
  if (!hours || !minutes || *hours > 23 || *minutes > 59) return {};
  return sign * (*hours * calendar::hour + *minutes * calendar::minute);
}

/// Microseconds after the day's midnight, which is in UTC if the text `has_offset`. An hour may stand alone only
/// `after_t`.
std::optional<std::int64_t> take_clock(Cursor& cursor, bool after_t, bool& has_offset) {
  auto hours = cursor.number(1, 2);
  const bool colons = cursor.take(":");
  auto minutes = cursor.number(2, 2);
  const bool has_seconds = minutes && (colons ? cursor.take(":") : cursor.at_digit());
  if (!minutes && !colons && after_t) minutes = 0;
  const auto seconds = has_seconds ? cursor.number(2, 2) : 0;
  const auto part = has_seconds && (cursor.take(".") || cursor.take(",")) ? cursor.fraction(calendar::second) : 0;
  cursor.spaces();
  if (const bool afternoon = cursor.take("pm"); afternoon || cursor.take("am")) {
    if (!hours || *hours < 1 || *hours > 12) return {};
    hours = *hours % 12 + (afternoon ? 12 : 0);
  }
  cursor.spaces();
  has_offset = !cursor.done();
  const auto zone = take_zone(cursor);
  if (!hours || !minutes || !seconds || !part || !zone || *hours > 23 || *minutes > 59) return {};
  const std::int64_t start = *hours * calendar::hour + *minutes * calendar::minute - *zone;
  if (!calendar::has_second(start, *seconds)) return {};
  return start + *seconds * calendar::second + *part;
}

}  // namespace

std::optional<std::int64_t> parse_time(std::string_view text, const Zone* zone) {
  Cursor cursor(text);
  const auto days = take_date(cursor);
  const bool after_t = cursor.take("t");
  bool has_offset = false;
  const auto clock = after_t || cursor.spaces() || cursor.take(", ") ? take_clock(cursor, after_t, has_offset) : 0;
  if (!days || !clock || !cursor.done()) return {};
  const auto time = narrow(Wide{*days} * calendar::day + *clock);
  return time && zone != nullptr && !has_offset ? from_local(*time, *zone) : time;
}

}  // namespace cleave::calendar
