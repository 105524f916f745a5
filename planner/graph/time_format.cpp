#include "planner/graph/time_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace cleave::graph {
namespace {

/// What a format can give, as bits.
struct Gives {
  static constexpr unsigned year = 1, month = 2, day = 4, hour = 8, minute = 16, second = 32, fraction = 64;
  static constexpr unsigned zone = 128, half_of_day = 256, weekday = 512, week = 1024;
  static constexpr unsigned date = year | month | day;
  static constexpr unsigned clock = hour | minute | second;
};
constexpr auto part_names = std::to_array<std::string_view>(
    {"year", "month", "day", "hour", "minute", "second", "fraction", "zone", "half of the day", "weekday", "week"});

struct Directive {
  std::string_view letters;
  unsigned parts;
};

constexpr auto directives = std::to_array<Directive>({
    {"Yy", Gives::year},
    {"mbBh", Gives::month},
    {"de", Gives::day},
    {"j", Gives::month | Gives::day},
    {"FDx", Gives::date},
    {"HkIl", Gives::hour},
    {"M", Gives::minute},
    {"S", Gives::second},
    {"f", Gives::fraction},
    {"R", Gives::hour | Gives::minute},
    {"TXr", Gives::clock},
    {"cs", Gives::date | Gives::clock},
    {"z", Gives::zone},
    {"p", Gives::half_of_day},
    {"aAuw", Gives::weekday},
    {"UW", Gives::week},
    {"CZnt%", 0},
});

constexpr std::string_view mixed_up = "`%m` is the month and `%M` the minute, `%d` the day and `%S` the second";

/// `letters` are those of its directives.
std::string missing_part(unsigned parts, std::string_view letters) {
  const auto has = [&](unsigned wanted) { return (parts & wanted) == wanted; };
  const auto uses = [&](std::string_view some) { return letters.find_first_of(some) != std::string_view::npos; };
  if (uses("Il") && !has(Gives::half_of_day)) return "`%I` counts to 12 and needs `%p`; for 24 hours write `%H`";
  if (has(Gives::half_of_day) && !uses("Il")) return "`%p` needs the hour as `%I`, which counts to 12";
  if (has(Gives::week) && !has(Gives::year | Gives::weekday))
    return "a week needs a year and a weekday, as in `%Y %W %u`";
  if (uses("j") && !has(Gives::year)) return "`%j` needs a year";
  if (has(Gives::year | Gives::day) && !has(Gives::month)) return fmt::format("it has no month; {}", mixed_up);
  if (has(Gives::minute) && (parts & Gives::date) != 0 && !has(Gives::hour)) {
    return fmt::format("it has a minute but no hour; {}", mixed_up);
  }
  return {};
}

}  // namespace

std::string time_format_flaw(std::string_view format) {
  if (format == "unix" || format == "unix_ms") return {};
  if (format.find('%') == std::string_view::npos) return "write `unix`, `unix_ms` or a format such as `%d/%m/%Y`";
  unsigned parts = 0;
  std::string letters;
  for (std::size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 1)) {
    at = format.find_first_not_of("_-^#EO0123456789", at + 1);
    if (at == std::string_view::npos) return "it ends inside a `%` code; a percent sign is written `%%`";
    const char letter = format[at];
    const auto* const found = std::ranges::find_if(
        directives, [&](const Directive& known) { return known.letters.find(letter) != std::string_view::npos; });
    if (letter == 'G' || letter == 'g' || letter == 'V') return "ISO weeks cannot be read; give a month and a day";
    if (found == directives.end()) return "it has an unknown code; the usual ones are `%Y %m %d %H %M %S %f %z`";
    if (const unsigned again = parts & found->parts; again != 0) {
      return fmt::format("it gives the {} twice; {}", part_names.at(std::countr_zero(again)), mixed_up);
    }
    parts |= found->parts;
    letters += letter;
  }
  return missing_part(parts, letters);
}

}  // namespace cleave::graph
