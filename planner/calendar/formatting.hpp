#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "planner/calendar/zone.hpp"

namespace cleave::calendar {

/// Appends the time as strftime would in the C locale, or as `unix` or `unix_ms`. False if the format has no code, or
/// one that is unknown; that does not depend on the time or the zone.
bool append_time(std::string& out, std::int64_t time, std::string_view format, const Zone& zone);

}  // namespace cleave::calendar
