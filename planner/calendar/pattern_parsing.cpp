#include <algorithm>
#include <ctime>
#include <string>
#include <utility>
#include <vector>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/dates.hpp"
#include "planner/calendar/parsing.hpp"
#include "planner/calendar/text_cursor.hpp"
#include "planner/calendar/unix_time.hpp"
#include "planner/ir/time_format.hpp"

// Times that are read by a format.
namespace cleave::calendar {
namespace {

using scanning::Cursor;
using scanning::narrow;
using scanning::Wide;

std::optional<std::int64_t> from_epoch(Wide count) {
  if (!is_unix_time(count)) return {};
  return static_cast<std::int64_t>(count);
}

std::optional<std::int64_t> parse_unix(std::string_view text, std::int64_t unit) {
  Cursor cursor(text);
  const int sign = cursor.sign();
  const auto amount = cursor.amount(unit);
  if (!amount || !cursor.done()) return {};
  return from_epoch(sign < 0 ? -*amount : *amount);
}

/// strptime, but for four codes that are read here. It has no `%f`, ignores `%p` beside a clock of 24 hours and the
/// name that `%Z` reads, and takes `%s` through the local zone.
class TimePattern {
 public:
  /// A format with a flaw reads nothing.
  explicit TimePattern(std::string_view format) : sound_(ir::time_format_flaw(format).empty()) {
    if (sound_) append(format);
  }

  std::optional<std::int64_t> read(std::string_view text, const Zone* zone) {
    if (!sound_) return {};
    subject_ = scanning::without_blanks(text);
    Found found;
    for (const auto& [code, before] : own_codes_) {
      std::tm unused{.tm_mday = 1, .tm_year = 70};
      const char* const start = strptime(subject_.c_str(), before.c_str(), &unused);
      if (start == nullptr) return {};
      const std::size_t begin = start - subject_.c_str();
      Cursor cursor(std::string_view(subject_).substr(begin));
      if (!take(code, cursor, found, zone != nullptr)) return {};
      subject_.replace(begin, subject_.size() - cursor.rest().size() - begin, 1, stand_in);
    }
    std::tm parts{.tm_mday = 1, .tm_year = 70};
    if (strptime(subject_.c_str(), pattern_.c_str(), &parts) != subject_.c_str() + subject_.size()) return {};
    if (found.seconds) return from_epoch(found.sign * (Wide{*found.seconds} * calendar::second + found.fraction));
    // strptime would take `31/01/01` for a day in the year 1.
    if (const int year = parts.tm_year + 1900;
        year < 1000 && subject_.find(std::to_string(year + 10'000).substr(1)) == std::string::npos) {
      return {};
    }
    const auto time = time_of(parts, found);
    return time && zone != nullptr && !has_offset_ ? in_zone(*time, found.abbreviation, *zone) : time;
  }

 private:
  /// Takes the place of a code that is read here, both in the pattern and in the text.
  static constexpr char stand_in = '\1';

  struct Found {
    std::int64_t fraction = 0;
    std::optional<std::int64_t> seconds;  ///< From 1970, with `sign`.
    int sign = 1;
    std::optional<bool> afternoon;
    std::string abbreviation;  ///< Of a zone.
  };

  static bool take_utc(Cursor& cursor) { return cursor.take("utc") || cursor.take("gmt") || cursor.take("z"); }

  /// The zone's own abbreviations tell apart the two instants of a local time that occurs twice.
  static std::optional<std::int64_t> in_zone(std::int64_t local, std::string_view abbreviation, const Zone& zone) {
    if (abbreviation.empty()) return from_local(local, zone);
    const auto [seconds, fraction] = divide_down(local, second);
    if (const auto instant = zone.instant_of(seconds, abbreviation)) return narrow(Wide{*instant} * second + fraction);
    Cursor cursor(abbreviation);
    return take_utc(cursor) && cursor.done() ? std::optional(local) : std::nullopt;
  }

  void append(std::string_view format) {
    for (std::size_t at = 0; at < format.size(); ++at) {
      if (format[at] != '%') {
        pattern_ += format[at];
        continue;
      }
      at = format.find_first_not_of(ir::time_code_flags, at + 1);
      const char code = format[at];
      has_offset_ = has_offset_ || code == 'z' || code == 's';
      twelve_hours_ = twelve_hours_ || code == 'I' || code == 'l';
      if (code == 'r') {
        append("%I:%M:%S %p");
      } else if (std::string_view("fpsZ").find(code) != std::string_view::npos) {
        own_codes_.emplace_back(code, pattern_);
        pattern_ += stand_in;
      } else {
        pattern_ += {'%', code};
      }
    }
  }

  bool take(char code, Cursor& cursor, Found& found, bool has_zone) const {
    if (code == 'f') {
      const auto fraction = cursor.fraction(calendar::second);
      found.fraction = fraction.value_or(0);
      return fraction.has_value();
    }
    if (code == 'p') {
      found.afternoon = cursor.take("pm");
      return *found.afternoon || cursor.take("am");
    }
    if (code == 's') {
      found.sign = cursor.sign() < 0 ? -1 : 1;
      found.seconds = cursor.number(1, 18);
      return found.seconds.has_value();
    }
    // Names of zones are ambiguous, so one is read only beside an offset or a zone that says what it means.
    if (!has_offset_ && !has_zone) return take_utc(cursor);
    const std::string_view name = cursor.rest();
    if (cursor.sign() == 0) {
      cursor.word("/_");
    } else if (!cursor.number(2, 4) || (cursor.take(":") && !cursor.number(2, 2))) {
      return false;
    }
    found.abbreviation = name.substr(0, name.size() - cursor.rest().size());
    return true;
  }

  [[nodiscard]] std::optional<std::int64_t> time_of(const std::tm& parts, const Found& found) const {
    int hour = parts.tm_hour;
    if (found.afternoon) {
      const bool contradicts = *found.afternoon ? hour == 0 && !twelve_hours_ : hour > 12;
      if (contradicts) return {};
      hour = hour % 12 + (*found.afternoon ? 12 : 0);
    }
    const auto days = calendar::days_of({std::int64_t{parts.tm_year} + 1900, static_cast<unsigned>(parts.tm_mon + 1),
                                         static_cast<unsigned>(parts.tm_mday)});
    const std::int64_t start =
        hour * calendar::hour + parts.tm_min * calendar::minute - parts.tm_gmtoff * calendar::second;
    if (!days || !calendar::has_second(start, parts.tm_sec)) return {};
    const std::int64_t clock = start + parts.tm_sec * calendar::second + found.fraction;
    return narrow(Wide{*days} * calendar::day + clock);
  }

  bool sound_;
  bool has_offset_ = false;
  bool twelve_hours_ = false;
  std::string pattern_;
  std::vector<std::pair<char, std::string>> own_codes_;  ///< Each with the pattern before it.
  std::string subject_;                                  ///< strptime wants a terminated text.
};

/// Whether the format's codes come in the order year, day, month.
bool has_day_after_year(std::string_view format) {
  std::string codes;
  for (std::size_t at = format.find('%'); at < format.size(); at = format.find('%', at + 1)) {
    at = format.find_first_not_of(ir::time_code_flags, at + 1);
    if (at == std::string_view::npos) break;
    codes += format[at];
  }
  const std::size_t day = codes.find_first_of("de");
  return codes.find_first_of("Yy") < day && day < codes.find('m') && codes.find('m') != std::string::npos;
}

/// Whether a text in one of the usual spellings means the same to someone who writes dates in the format.
bool agrees_with(std::string_view text, std::string_view format) {
  Cursor cursor(text);
  cursor.sign();
  if (cursor.number(4, 6))
    return (cursor.take("-") || cursor.take("/") || cursor.take(".")) && !has_day_after_year(format);
  cursor.number(1, 2);
  if (!cursor.take(".")) return true;
  cursor.spaces();
  return !cursor.at_digit();
}

}  // namespace

std::optional<std::int64_t> parse_time(std::string_view text, std::string_view format, const Zone* zone) {
  if (const auto unit = unix_unit(format)) return parse_unix(text, *unit);

  thread_local std::string last_format;
  thread_local TimePattern pattern(last_format);
  if (format != last_format) {
    last_format = format;
    pattern = TimePattern(format);
  }
  return pattern.read(text, zone);
}

std::optional<std::int64_t> parse_time_cell(std::string_view text, std::string_view format, const Zone* zone) {
  if (format == "unix_ms") {
    if (const auto time = parse_unix(text, millisecond)) return looks_like_seconds(*time) ? std::nullopt : time;
  } else if (const auto time = parse_time(text, format, zone)) {
    return time;
  }
  return agrees_with(text, format) ? parse_time(text, zone) : std::nullopt;
}

}  // namespace cleave::calendar
