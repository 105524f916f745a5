#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <limits>

#include "planner/graph/time_format.hpp"
#include "runtime/data/spelling.hpp"
#include "runtime/data/spelling_calendar.hpp"

namespace cleave::data {
namespace {

using Wide = __int128;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; }

/// Takes pieces off the front of a text. A call that fails takes nothing.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(trim_blanks(text)) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] bool at_digit() const { return !done() && is_digit(rest_.front()); }

  /// `word` is in lower case, and matches either case.
  bool take(std::string_view word) {
    if (rest_.size() < word.size()) return false;
    for (std::size_t at = 0; at < word.size(); ++at) {
      const char letter = rest_[at];
      if ((letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) != word[at]) return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  bool spaces() {
    const bool any = take(" ");
    while (take(" ")) continue;
    return any;
  }

  /// -1, 1, or 0 if there is none.
  int sign() { return take("-") ? -1 : static_cast<int>(take("+")); }

  /// Inlined, because returning an optional through memory stalls the load that follows.
  [[gnu::always_inline]] std::optional<std::int64_t> number(std::size_t fewest_digits, std::size_t most_digits) {
    std::size_t digits = 0;
    std::int64_t value = 0;
    for (; digits < most_digits && digits < rest_.size() && is_digit(rest_[digits]); ++digits) {
      value = value * 10 + (rest_[digits] - '0');
    }
    if (digits < fewest_digits) return {};
    rest_.remove_prefix(digits);
    return value;
  }

  /// The digits after a decimal point, as that part of `unit`, cut to a whole number.
  std::optional<std::int64_t> fraction(std::int64_t unit) {
    if (!at_digit()) return {};
    Wide part = 0;
    Wide whole = 1;
    for (int digits = 0; const auto digit = number(1, 1); ++digits) {
      if (digits >= 18) continue;
      part = part * 10 + *digit;
      whole *= 10;
    }
    return static_cast<std::int64_t>(part * unit / whole);
  }

  /// An unsigned decimal number of `unit`s.
  std::optional<Wide> amount(std::int64_t unit) {
    const auto whole = number(1, 18);
    const auto part = take(".") ? fraction(unit) : 0;
    if (!whole || !part) return {};
    return Wide{*whole} * unit + *part;
  }

 private:
  std::string_view rest_;
};

std::optional<std::int64_t> narrow(Wide value) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (value < Limits::min() || value > Limits::max()) return {};
  return static_cast<std::int64_t>(value);
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = trim_blanks(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  Number value{};
  if constexpr (std::is_integral_v<Number>) {
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) return {};
  } else {
    const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
    if (error == std::errc::invalid_argument || stop != end) return {};
  }
  return value;
}

std::optional<unsigned> take_month_name(Cursor& cursor) {
  static constexpr std::array<std::string_view, 12> names = {"january",   "february", "march",    "april",
                                                             "may",       "june",     "july",     "august",
                                                             "september", "october",  "november", "december"};
  for (unsigned month = 0; month < names.size(); ++month) {
    if (cursor.take(names[month]) || cursor.take(names[month].substr(0, 3))) return month + 1;
  }
  return {};
}

/// `31 Jan 2001` or `31-Jan-2001`.
std::optional<std::int64_t> take_day_and_month_name(Cursor& cursor) {
  const auto day = cursor.number(1, 2);
  const bool dashes = cursor.take("-");
  const auto month = dashes || cursor.spaces() ? take_month_name(cursor) : std::nullopt;
  const auto year = (dashes ? cursor.take("-") : cursor.spaces()) ? cursor.number(4, 4) : std::nullopt;
  if (!day || !month || !year) return {};
  return calendar::days_of({*year, *month, static_cast<unsigned>(*day)});
}

std::optional<std::int64_t> take_date(Cursor& cursor) {
  const int sign = cursor.sign();
  if (const auto year = cursor.number(4, sign == 0 ? 4 : 6)) {
    const std::string_view between = cursor.take("-") ? "-" : cursor.take("/") ? "/" : "";
    const std::size_t fewest_digits = between.empty() ? 2 : 1;
    const auto month = cursor.number(fewest_digits, 2);
    const auto day = cursor.take(between) ? cursor.number(fewest_digits, 2) : std::nullopt;
    if (!month || !day) return {};
    return calendar::days_of({sign < 0 ? -*year : *year, static_cast<unsigned>(*month), static_cast<unsigned>(*day)});
  }
  const auto month = take_month_name(cursor);
  if (sign == 0 && !month) return take_day_and_month_name(cursor);
  if (sign != 0 || !month || !cursor.spaces()) return {};
  const auto day = cursor.number(1, 2);
  cursor.take(",");
  const auto year = cursor.spaces() ? cursor.number(4, 4) : std::nullopt;
  if (!day || !year) return {};
  return calendar::days_of({*year, *month, static_cast<unsigned>(*day)});
}

/// How far the zone, if one is there, is ahead of UTC.
std::optional<std::int64_t> take_zone(Cursor& cursor) {
  cursor.spaces();
  if (cursor.take("z") || cursor.take("utc") || cursor.take("gmt")) return 0;
  const int sign = cursor.sign();
  if (sign == 0) return 0;
  const auto hours = cursor.number(2, 2);
  const auto minutes = cursor.take(":") || !cursor.done() ? cursor.number(2, 2) : 0;
  if (!hours || !minutes || *hours > 23 || *minutes > 59) return {};
  return sign * (*hours * calendar::hour + *minutes * calendar::minute);
}

/// Microseconds after the day's midnight in UTC. An hour may stand alone only `after_t`.
std::optional<std::int64_t> take_clock(Cursor& cursor, bool after_t) {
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
  const auto zone = take_zone(cursor);
  if (!hours || !minutes || !seconds || !part || !zone || *hours > 23 || *minutes > 59 || *seconds > 59) return {};
  return *hours * calendar::hour + *minutes * calendar::minute + *seconds * calendar::second + *part - *zone;
}

std::optional<std::int64_t> parse_unix(std::string_view text, std::int64_t unit) {
  Cursor cursor(text);
  const int sign = cursor.sign();
  const auto amount = cursor.amount(unit);
  if (!amount || !cursor.done()) return {};
  return narrow(sign < 0 ? -*amount : *amount);
}

std::size_t find_code(std::string_view format, std::string_view code) {
  for (std::size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2)) {
    if (format.substr(at).starts_with(code)) return at;
  }
  return std::string_view::npos;
}

/// What to try for a format, in order: nothing if it has a flaw. strptime ignores the name that `%Z` reads, so unless
/// an offset stands beside it, it must be one for UTC. It also ignores `%p` beside a clock of 24 hours.
std::vector<std::string> patterns_of(std::string_view format) {
  if (!graph::time_format_flaw(format).empty()) return {};
  const auto has = [&](std::string_view code) { return find_code(format, code) != std::string_view::npos; };
  const auto with = [](std::string pattern, std::string_view code, std::string_view instead) {
    return pattern.replace(find_code(pattern, code), code.size(), instead);
  };
  std::vector<std::string> clocks;
  for (const auto& [code, twelve] : {std::pair{"%H", "%I"}, {"%k", "%I"}, {"%R", "%I:%M"}, {"%T", "%I:%M:%S"}}) {
    if (has("%p") && has(code)) clocks.push_back(with(std::string(format), code, twelve));
  }
  clocks.emplace_back(format);
  if (!has("%Z") || has("%z")) return clocks;
  std::vector<std::string> patterns;
  for (const std::string& clock : clocks) {
    for (const char* const name : {"UTC", "GMT", "Z"}) patterns.push_back(with(clock, "%Z", name));
  }
  return patterns;
}

/// strptime, with `%f` for a fraction.
std::optional<std::int64_t> parse_by_pattern(std::string_view text, std::string_view format) {
  // strptime wants terminated texts; these keep their memory from row to row.
  thread_local std::string subject;
  thread_local std::string pattern;
  subject = trim_blanks(text);
  std::tm parts{.tm_mday = 1, .tm_year = 70};
  std::optional<std::int64_t> part = 0;
  const std::size_t fraction = find_code(format, "%f");
  pattern = format.substr(0, fraction);
  if (fraction != std::string_view::npos) {
    std::tm unused = parts;
    const char* const digits = strptime(subject.c_str(), pattern.c_str(), &unused);
    if (digits == nullptr) return {};
    part = Cursor(digits).fraction(calendar::second);
    subject.erase(digits - subject.c_str(), std::strspn(digits, "0123456789"));
    pattern += format.substr(fraction + 2);
  }
  if (!part || strptime(subject.c_str(), pattern.c_str(), &parts) != subject.c_str() + subject.size()) return {};
  // strptime would take `31/01/01` for a day in the year 1.
  if (const int year = parts.tm_year + 1900;
      year < 1000 && subject.find(std::to_string(year + 10'000).substr(1)) == std::string::npos) {
    return {};
  }
  const auto days = calendar::days_of({std::int64_t{parts.tm_year} + 1900, static_cast<unsigned>(parts.tm_mon + 1),
                                       static_cast<unsigned>(parts.tm_mday)});
  if (!days || parts.tm_sec > 59) return {};
  const std::int64_t clock = parts.tm_hour * calendar::hour + parts.tm_min * calendar::minute +
                             (parts.tm_sec - parts.tm_gmtoff) * calendar::second + *part;
  return narrow(Wide{*days} * calendar::day + clock);
}

}  // namespace

std::string_view trim_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::int64_t> parse_i64(std::string_view text) { return parse_number<std::int64_t>(text); }
std::optional<std::int32_t> parse_i32(std::string_view text) { return parse_number<std::int32_t>(text); }
std::optional<double> parse_f64(std::string_view text) { return parse_number<double>(text); }
std::optional<float> parse_f32(std::string_view text) { return parse_number<float>(text); }

std::optional<bool> parse_bool(std::string_view text) {
  static constexpr std::array<std::string_view, 8> words = {"false", "true", "0", "1", "no", "yes", "f", "t"};
  const Cursor whole(text);
  for (std::size_t word = 0; word < words.size(); ++word) {
    Cursor cursor = whole;
    if (cursor.take(words[word]) && cursor.done()) return word % 2 == 1;
  }
  return {};
}

std::optional<std::int64_t> parse_duration(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::int64_t>, 6> units = {{{"us", 1},
                                                                                      {"ms", 1000},
                                                                                      {"s", calendar::second},
                                                                                      {"m", calendar::minute},
                                                                                      {"h", calendar::hour},
                                                                                      {"d", calendar::day}}};
  Cursor cursor(text);
  const int sign = cursor.sign() < 0 ? -1 : 1;
  Wide total = 0;
  do {
    Cursor ahead = cursor;
    if (!ahead.amount(1)) return {};
    const auto* const unit = std::ranges::find_if(units, [&](const auto& known) { return ahead.take(known.first); });
    if (unit == units.end()) return {};
    total += sign * *cursor.amount(unit->second);
    if (!narrow(total)) return {};
    cursor = ahead;
  } while (!cursor.done());
  return narrow(total);
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  Cursor cursor(text);
  const auto days = take_date(cursor);
  const bool after_t = cursor.take("t");
  const auto clock = after_t || cursor.spaces() ? take_clock(cursor, after_t) : 0;
  if (!days || !clock || !cursor.done()) return {};
  return narrow(Wide{*days} * calendar::day + *clock);
}

std::optional<std::int64_t> parse_time(std::string_view text, std::string_view format) {
  if (format == "unix") return parse_unix(text, calendar::second);
  if (format == "unix_ms") return parse_unix(text, calendar::second / 1000);

  thread_local std::vector<std::string> patterns;
  thread_local std::string last_format;
  if (format != last_format) {
    last_format = format;
    patterns = patterns_of(format);
  }
  for (const std::string& pattern : patterns) {
    if (const auto time = parse_by_pattern(text, pattern)) return time;
  }
  return {};
}

}  // namespace cleave::data
