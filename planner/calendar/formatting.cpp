#include "planner/calendar/formatting.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/dates.hpp"

namespace cleave::calendar {
namespace {

/// What stands between a `%` and its letter.
struct Flags {
  char padding = '\0';  ///< `-` for none, `_` for spaces or `0`, in place of the code's own.
  bool capitals = false;
  bool colon = false;  ///< In `%:z`.
  int digits = 0;      ///< In `%3f`.
};

/// The code's meaning in other codes, if it has one.
std::string_view expansion_of(char code) {
  switch (code) {
    case 'F': return "%Y-%m-%d";
    case 'D':
    case 'x': return "%m/%d/%y";
    case 'T':
    case 'X': return "%H:%M:%S";
    case 'R': return "%H:%M";
    case 'r': return "%I:%M:%S %p";
    case 'c': return "%a %b %e %H:%M:%S %Y";
    default: return {};
  }
}

class TimeWriter {
 public:
  TimeWriter(std::string& out, std::int64_t time, const Zone& zone)
      : out_(out),
        instant_(divide_down(time, second).quotient),
        zone_(zone),
        local_(local_time(time, zone)),
        date_(date_of(local_.days)) {}

  bool write(std::string_view format) {
    for (std::size_t at = 0; at < format.size(); ++at) {
      if (format[at] != '%') {
        out_ += format[at];
        continue;
      }
      const auto take = [&](std::string_view letters) {
        return at + 1 < format.size() && letters.find(format[at + 1]) != std::string_view::npos;
      };
      Flags flags;
      for (; take("-_0^:123456789"); ++at) {
        const char flag = format[at + 1];
        if (flag == '^') {
          flags.capitals = true;
        } else if (flag == ':') {
          flags.colon = true;
        } else if (flag > '0' && flag <= '9') {
          flags.digits = flag - '0';
        } else {
          flags.padding = flag;
        }
      }
      ++at;
      if (at == format.size() || (flags.colon && format[at] != 'z') || (flags.digits != 0 && format[at] != 'f')) {
        return false;
      }
      const std::size_t start = out_.size();
      if (!write_code(format[at], flags)) return false;
      if (flags.capitals) std::transform(out_.begin() + start, out_.end(), out_.begin() + start, capital);
    }
    return true;
  }

 private:
  static char capital(char letter) { return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter; }

  bool write_code(char code, const Flags& flags) {
    const auto padded = [&](std::int64_t value, int width = 2, char own = '0') {
      write_number(value, width, flags.padding == '\0' ? own : flags.padding);
      return true;
    };
    const std::int64_t hours = local_.clock / hour;
    switch (code) {
      case 'Y': return padded(date_.year, 4);
      case 'y': return padded(divide_down(date_.year, 100).remainder);
      case 'C': return padded(divide_down(date_.year, 100).quotient);
      case 'G': return padded(date_of(local_.thursday().days).year, 4);
      case 'g': return padded(divide_down(date_of(local_.thursday().days).year, 100).remainder);
      case 'm': return padded(date_.month);
      case 'd': return padded(date_.day);
      case 'e': return padded(date_.day, 2, '_');
      case 'j': return padded(local_.day_of_year() + 1, 3);
      case 'H': return padded(hours);
      case 'k': return padded(hours, 2, '_');
      case 'I': return padded((hours + 11) % 12 + 1);
      case 'l': return padded((hours + 11) % 12 + 1, 2, '_');
      case 'M': return padded(local_.clock % hour / minute);
      case 'S': return padded(local_.clock % minute / second);
      case 's': return padded(instant_, 1);
      case 'u': return padded(local_.weekday() + 1, 1);
      case 'w': return padded((local_.weekday() + 1) % 7, 1);
      case 'U': return padded((local_.day_of_year() + 7 - (local_.weekday() + 1) % 7) / 7);
      case 'W': return padded((local_.day_of_year() + 7 - local_.weekday()) / 7);
      case 'V': return padded(local_.week());
      case 'f': write_fraction(flags.digits); break;
      case 'z': write_offset(flags.colon); break;
      case 'Z': out_ += zone_.period_at(instant_).abbreviation; break;
      case 'B': write_name(month_names[date_.month - 1]); break;
      case 'b':
      case 'h': write_name(month_names[date_.month - 1].substr(0, 3)); break;
      case 'A': write_name(weekday_names[local_.weekday()]); break;
      case 'a': write_name(weekday_names[local_.weekday()].substr(0, 3)); break;
      case 'p': out_ += hours < 12 ? "AM" : "PM"; break;
      case 'n': out_ += '\n'; break;
      case 't': out_ += '\t'; break;
      case '%': out_ += '%'; break;
      default: return !expansion_of(code).empty() && write(expansion_of(code));
    }
    return true;
  }

  void write_number(std::int64_t value, int width, char padding) {
    std::array<char, 20> digits{};
    const char* const end = std::to_chars(digits.begin(), digits.end(), std::abs(value)).ptr;
    const std::string_view number(digits.data(), end);
    if (value < 0) out_ += '-';
    for (auto size = std::ssize(number); size < width && padding != '-'; ++size) out_ += padding == '_' ? ' ' : '0';
    out_ += number;
  }

  void write_name(std::string_view name) { (out_ += capital(name.front())) += name.substr(1); }

  void write_fraction(int digits) {
    const std::size_t start = out_.size();
    write_number(local_.clock % second, 6, '0');
    if (digits != 0) out_.resize(start + digits, '0');
  }

  /// Before there were standard times an offset could have seconds, without which the text would be another time.
  void write_offset(bool colons) {
    const std::int32_t offset = zone_.period_at(instant_).offset;
    const std::int32_t size = std::abs(offset);
    out_ += offset < 0 ? '-' : '+';
    write_number(size / 3600, 2, '0');
    if (colons) out_ += ':';
    write_number(size / 60 % 60, 2, '0');
    if (size % 60 == 0) return;
    if (colons) out_ += ':';
    write_number(size % 60, 2, '0');
  }

  std::string& out_;
  std::int64_t instant_;
  const Zone& zone_;
  LocalTime local_;
  Date date_;
};

}  // namespace

bool append_time(std::string& out, std::int64_t time, std::string_view format, const Zone& zone) {
  if (format == "unix" || format == "unix_ms") {
    out += std::to_string(divide_down(time, format == "unix" ? second : second / 1000).quotient);
    return true;
  }
  return format.find('%') != std::string_view::npos && TimeWriter(out, time, zone).write(format);
}

}  // namespace cleave::calendar
