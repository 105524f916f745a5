#pragma once

#include <string>
#include <string_view>

#include "planner/calendar/zone.hpp"

// This machine's time zones. Only the launcher asks for them: workers are given `Zone::rules`.
namespace cleave::calendar {

/// The zone with that name in the tz database, or `UTC`, or one such as `+05:30` whose offset is fixed. Null if there
/// is none. A process reads each once, so all its uses agree.
const Zone* find_zone(std::string_view name);

/// The same for a name that has been found before.
const Zone& zone_named(std::string_view name);

/// Gives a name its meaning without the database, unless this process has met the name before.
void adopt_zone(const std::string& name, const Zone& zone);

/// For messages about a name that is not found.
inline constexpr std::string_view zone_hint =
    "write a name of the tz database such as `Europe/Berlin`, or `UTC`, or an offset such as `+05:30`; the names come "
    "from the package tzdata";

}  // namespace cleave::calendar
