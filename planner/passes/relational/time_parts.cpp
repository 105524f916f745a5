#include "planner/passes/relational/time_parts.hpp"

#include <array>
#include <cctype>
#include <string_view>
#include <utility>

#include "planner/ir/folding.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

namespace part {
constexpr TimeParts year = 1;
constexpr TimeParts month = 2;
constexpr TimeParts day = 4;
constexpr TimeParts hour = 8;
constexpr TimeParts minute = 16;
constexpr TimeParts second = 32;
constexpr TimeParts week_year = 64;  ///< Of ISO 8601, as is the next.
constexpr TimeParts week = 128;
constexpr TimeParts date = year | month | day;
constexpr TimeParts clock = hour | minute | second;
}  // namespace part

struct CalendarUnit {
  TimeParts parts;
  std::int64_t seconds;
  std::string_view name{};  ///< For `truncate`, unless that takes it as a duration.
};

/// From the shortest.
constexpr std::array<CalendarUnit, 7> calendar_units{{{part::date | part::clock, 1},
                                                      {part::date | part::hour | part::minute, 60},
                                                      {part::date | part::hour, 3600},
                                                      {part::date, 86'400, "day"},
                                                      {part::week_year | part::week, 7 * 86'400, "week"},
                                                      {part::year | part::month, 31 * 86'400, "month"},
                                                      {part::year, 366 * 86'400, "year"}}};

constexpr std::int64_t microseconds_a_second = 1'000'000;

/// The parts that a code of a format writes, and in how many characters. That is 0 if it varies.
std::pair<TimeParts, std::size_t> written_by(char code) {
  switch (code) {
    case 'Y': return {part::year, 4};
    case 'G': return {part::week_year, 4};
    case 'V': return {part::week, 2};
    case 'm': return {part::month, 2};
    case 'b':
    case 'h': return {part::month, 3};
    case 'B': return {part::month, 0};
    case 'd':
    case 'e': return {part::day, 2};
    case 'j': return {part::month | part::day, 3};
    case 'F': return {part::date, 10};
    case 'H':
    case 'k': return {part::hour, 2};
    case 'M': return {part::minute, 2};
    case 'S': return {part::second, 2};
    case 'R': return {part::hour | part::minute, 5};
    case 'T':
    case 'X': return {part::clock, 8};
    case 'c':
    case 's': return {part::date | part::clock, 0};
    default: return {0, 0};
  }
}

/// What a format shows: in all, or within so many leading characters.
TimeParts parts_in(std::string_view format, std::optional<std::size_t> length) {
  TimeParts parts = 0;
  std::size_t written = 0;
  for (std::size_t at = 0; at < format.size(); ++at, ++written) {
    if (format[at] != '%') continue;
    const std::size_t code = format.find_first_not_of("-_0^:123456789", at + 1);
    if (code == std::string_view::npos) break;
    const bool is_unpadded = format.substr(at, code - at).find('-') != std::string_view::npos;
    const auto [shown, width] = written_by(format[code]);
    if (length && (width == 0 || is_unpadded || written + width > *length)) break;
    at = code;
    written += width - 1;
    // Without padding, 1 and 11 would run together as 11 and 1 do.
    const char next = at + 1 < format.size() ? format[at + 1] : ' ';
    if (!is_unpadded || (next != '%' && std::isdigit(static_cast<unsigned char>(next)) == 0)) parts |= shown;
  }
  return parts;
}

std::optional<TimeReading> in_zone(const Expression& call, std::size_t zone_operand, TimeParts parts) {
  const auto zone =
      call.operands.size() > zone_operand ? constant_as<std::string>(call.operands[zone_operand]) : std::string();
  if (!zone || parts == 0) return std::nullopt;
  return TimeReading{call.operands[0], *zone == "UTC" ? "" : *zone, parts};
}

std::optional<TimeReading> of_spelled_time(const Expression& text, std::optional<std::size_t> length) {
  if (text.op == Op::Convert && text.type.scalar == Scalar::Str && text.operands[0]->type.scalar == Scalar::Time) {
    return in_zone(text, 1, parts_in("%Y-%m-%dT%H:%M:%S", length));
  }
  const auto format = text.op == Op::FormatTime ? constant_as<std::string>(text.operands[1]) : std::nullopt;
  return format ? in_zone(text, 2, parts_in(*format, length)) : std::nullopt;
}

std::optional<TimeReading> of_truncated_time(const Expression& call) {
  for (const CalendarUnit& unit : calendar_units) {
    const auto length = constant_as<std::int64_t>(call.operands[1]);
    const bool fits = call.op == Op::StartOf ? constant_as<std::string>(call.operands[1]) == unit.name
                                             : (unit.parts & part::day) != 0 && length && *length > 0 &&
                                                   unit.seconds * microseconds_a_second % *length == 0;
    if (fits) return in_zone(call, 2, unit.parts);
  }
  return std::nullopt;
}

}  // namespace

std::optional<TimeReading> reading_of(const Expr& value, const Resolver& resolve) {
  const Expr defined = resolve(value);
  const Expression& call = *defined;
  if (std::optional<TimeReading> spelled = of_spelled_time(call, std::nullopt)) return spelled;
  switch (call.op) {
    case Op::Year: return in_zone(call, 1, part::year);
    case Op::Month: return in_zone(call, 1, part::month);
    case Op::Day: return in_zone(call, 1, part::day);
    case Op::Hour: return in_zone(call, 1, part::hour);
    case Op::Minute: return in_zone(call, 1, part::minute);
    case Op::Second: return in_zone(call, 1, part::second);
    case Op::Week: return in_zone(call, 1, part::week);
    case Op::Truncate:
    case Op::StartOf: return of_truncated_time(call);
    case Op::Substring: {
      const auto length = constant_as<std::int64_t>(call.operands[2]);
      if (constant_as<std::int64_t>(call.operands[1]) != 0 || !length || *length < 0) return std::nullopt;
      return of_spelled_time(*resolve(call.operands[0]), static_cast<std::size_t>(*length));
    }
    case Op::Convert: {
      const bool keeps_numbers_apart = call.type.scalar == Scalar::Str || is_integer(call.type.scalar);
      if (!keeps_numbers_apart || !is_integer(call.operands[0]->type.scalar)) return std::nullopt;
      return reading_of(call.operands[0], resolve);
    }
    case Op::Pad: {
      const bool is_filled_in_front = constant_as<std::int64_t>(call.operands[1]).value_or(0) > 0;
      if (!is_filled_in_front || constant_as<std::string>(call.operands[2]) != "0") return std::nullopt;
      return reading_of(call.operands[0], resolve);
    }
    default: return std::nullopt;
  }
}

std::optional<CalendarSpan> span_of(const TimeReading& reading) {
  const Expr& time = reading.time;
  const auto constant = [&](Scalar scalar, Constant value) {
    return make({.op = Op::Constant, .type = {scalar}, .span = time->span, .constant = std::move(value)});
  };
  for (const CalendarUnit& unit : calendar_units) {
    // Where clocks are put back, a local hour comes twice.
    if ((reading.parts & unit.parts) != unit.parts || (unit.name.empty() && !reading.zone.empty())) continue;
    Expression start{.op = unit.name.empty() ? Op::Truncate : Op::StartOf, .type = time->type, .span = time->span};
    start.operands = {time, unit.name.empty() ? constant(Scalar::Duration, unit.seconds * microseconds_a_second)
                                              : constant(Scalar::Str, std::string(unit.name))};
    if (!reading.zone.empty()) start.operands.push_back(constant(Scalar::Str, reading.zone));
    return CalendarSpan{make(std::move(start)), static_cast<double>(unit.seconds)};
  }
  return std::nullopt;
}

}  // namespace cleave::passes
