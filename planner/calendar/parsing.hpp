#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Times from text. Blanks around it are allowed. A time that is written without an offset is in the zone, or in UTC if
// that is null.
namespace cleave::calendar {

class Zone;

/// Any of the spellings that need no format.
std::optional<std::int64_t> parse_time(std::string_view text, const Zone* zone = nullptr);

/// The format is in the manner of strptime, or `unix` or `unix_ms`. One with a `time_format_flaw` reads nothing.
std::optional<std::int64_t> parse_time(std::string_view text, std::string_view format, const Zone* zone = nullptr);

/// The first of those for an empty format, and else the second.
inline std::optional<std::int64_t> parse_local_time(std::string_view text, std::string_view format, const Zone& zone) {
  return format.empty() ? parse_time(text, &zone) : parse_time(text, format, &zone);
}

/// A cell of an input with `time=`. The input's other columns may be spelled otherwise, so this also reads the usual
/// spellings that cannot contradict the format.
std::optional<std::int64_t> parse_time_cell(std::string_view text, std::string_view format, const Zone* zone = nullptr);

}  // namespace cleave::calendar
