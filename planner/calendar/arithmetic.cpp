#include "planner/calendar/arithmetic.hpp"

#include "planner/calendar/text_cursor.hpp"
#include "planner/ir/error.hpp"

namespace cleave::calendar {
namespace {

/// More than lie between any two times, and few enough that nothing overflows on the way.
constexpr std::int64_t too_many_years = 1'000'000;

std::optional<std::int64_t> time_of(LocalTime local, const Zone& zone) {
  const std::int64_t instant = zone.instant_of(local.days * day_seconds + local.clock / second);
  return scanning::narrow(scanning::Wide{instant} * second + local.clock % second);
}

}  // namespace

std::int64_t LocalTime::weekday() const {
  constexpr int thursday = 3;  // The first day of 1970.
  return divide_down(days + thursday, 7).remainder;
}

std::int64_t LocalTime::day_of_year() const { return days - days_of({date_of(days).year, 1, 1}).value(); }

LocalTime local_time(std::int64_t time, const Zone& zone) {
  const auto [instant, fraction] = divide_down(time, second);
  const auto [days, seconds] = divide_down(instant + zone.period_at(instant).offset, day_seconds);
  return {days, seconds * second + fraction};
}

std::optional<std::int64_t> from_local(std::int64_t local, const Zone& zone) {
  const std::int64_t seconds = divide_down(local, second).quotient;
  return scanning::narrow(scanning::Wide{local} + (zone.instant_of(seconds) - seconds) * second);
}

std::int64_t part_of(ir::Op part, std::int64_t time, const Zone& zone) {
  const LocalTime local = local_time(time, zone);
  switch (part) {
    case ir::Op::Year: return date_of(local.days).year;
    case ir::Op::Month: return date_of(local.days).month;
    case ir::Op::Day: return date_of(local.days).day;
    case ir::Op::Hour: return local.clock / hour;
    case ir::Op::Minute: return local.clock % hour / minute;
    case ir::Op::Second: return local.clock % minute / second;
    case ir::Op::Weekday: return local.weekday();
    case ir::Op::Week: return local.week();
    default: throw InternalError("not a part of a time");
  }
}

bool is_unit(std::string_view name) { return name == "day" || name == "week" || name == "month" || name == "year"; }

std::optional<std::int64_t> start_of(std::int64_t time, std::string_view unit, const Zone& zone) {
  const LocalTime local = local_time(time, zone);
  const std::int64_t days_in = unit == "week"    ? local.weekday()
                               : unit == "month" ? date_of(local.days).day - 1
                               : unit == "year"  ? local.day_of_year()
                                                 : 0;
  return time_of({local.days - days_in}, zone);
}

std::optional<std::int64_t> add_days(std::int64_t time, std::int64_t days, const Zone& zone) {
  if (days < -366 * too_many_years || days > 366 * too_many_years) return {};
  const LocalTime local = local_time(time, zone);
  return time_of({local.days + days, local.clock}, zone);
}

std::optional<std::int64_t> add_months(std::int64_t time, std::int64_t months, const Zone& zone) {
  if (months < -12 * too_many_years || months > 12 * too_many_years) return {};
  const LocalTime local = local_time(time, zone);
  const Date from = date_of(local.days);
  const auto [year, month] = divide_down(from.year * 12 + from.month - 1 + months, 12);
  Date to{year, static_cast<unsigned>(month + 1), from.day};
  while (!days_of(to)) --to.day;
  return time_of({days_of(to).value(), local.clock}, zone);
}

}  // namespace cleave::calendar
