#include "planner/calendar/zone_database.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "planner/calendar/dates.hpp"
#include "planner/calendar/text_cursor.hpp"
#include "planner/ir/error.hpp"
#include "planner/ir/shared_library.hpp"

namespace cleave::calendar {
namespace {

using Instant = cctz::time_point<cctz::seconds>;

/// cctz has no C interface, so its functions go by their symbols. A method takes its object first.
struct Cctz {
  SharedLibrary library{"libcctz.so.2", "libcctz2"};
  bool (*const load_time_zone)(const std::string&, cctz::time_zone*) =
      library.find<bool(const std::string&, cctz::time_zone*)>(
          "_ZN4cctz14load_time_zoneERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEPNS_9time_zoneE");
  cctz::time_zone::absolute_lookup (*const lookup)(const cctz::time_zone*, const Instant&) = library.find<
      cctz::time_zone::absolute_lookup(const cctz::time_zone*, const Instant&)>(
      "_ZNK4cctz9time_zone6lookupERKNSt6chrono10time_pointINS1_3_V212system_clockENS1_8durationIlSt5ratioILl1ELl1EEE"
      "EEE");
  bool (*const next_transition)(const cctz::time_zone*, const Instant&, cctz::time_zone::civil_transition*) =
      library.find<bool(const cctz::time_zone*, const Instant&, cctz::time_zone::civil_transition*)>(
          "_ZNK4cctz9time_zone15next_transitionERKNSt6chrono10time_pointINS1_3_V212system_clockENS1_8durationIlSt5ratio"
          "ILl1ELl1EEEEEEPNS0_16civil_transitionE");
};

/// cctz would open any path. The two names are links that each machine sets for itself.
bool is_database_name(std::string_view name) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/";
  return !name.empty() && name.find_first_not_of(letters) == std::string_view::npos && !name.starts_with('/') &&
         !name.ends_with("localtime") && !name.ends_with("posixrules");
}

std::optional<Zone> read_zone(const std::string& name) {
  if (!is_database_name(name)) return {};
  static const Cctz cctz;
  cctz::time_zone zone;
  if (!cctz.load_time_zone(name, &zone)) return {};
  const auto at = [](std::int64_t start) { return Instant(cctz::seconds(start)); };
  const auto period_from = [&](std::int64_t start) {
    const cctz::time_zone::absolute_lookup found = cctz.lookup(&zone, at(start));
    return Zone::Period{start, found.offset, found.abbr};
  };
  constexpr std::int64_t era = era_days * day_seconds;
  std::vector<Zone::Period> periods{period_from(-era)};
  for (cctz::time_zone::civil_transition next; cctz.next_transition(&zone, at(periods.back().start), &next);) {
    periods.push_back(period_from(next.from - cctz::civil_second() - periods.back().offset));
  }
  // cctz lists a lasting rule for 400 years, and goes round them after that.
  const std::int64_t last = periods.back().start;
  const bool repeat = period_from(last + era - 1).offset != periods.back().offset;
  return Zone(std::move(periods), repeat);
}

std::optional<Zone> fixed_zone(const std::string& name) {
  scanning::Cursor cursor(name);
  const int sign = cursor.sign();
  const auto hours = cursor.number(2, 2);
  const auto minutes = cursor.take(":") ? cursor.number(2, 2) : std::nullopt;
  if (sign == 0 || !hours || !minutes || !cursor.done() || *hours > 23 || *minutes > 59) return {};
  const auto offset = static_cast<std::int32_t>(sign * (*hours * 60 + *minutes) * 60);
  return Zone({{.offset = offset, .abbreviation = std::string(scanning::without_blanks(name))}}, false);
}

struct KnownZones {
  std::mutex mutex;
  std::map<std::string, Zone, std::less<>> zones;
};

KnownZones& known_zones() {
  static KnownZones known;
  return known;
}

}  // namespace

const Zone* find_zone(std::string_view name) {
  if (name == "UTC") return &Zone::utc();
  auto& [mutex, zones] = known_zones();
  const std::lock_guard lock(mutex);
  if (const auto found = zones.find(name); found != zones.end()) return &found->second;
  std::string key(name);
  std::optional<Zone> zone = fixed_zone(key);
  if (!zone) zone = read_zone(key);
  return zone ? &zones.emplace(std::move(key), std::move(*zone)).first->second : nullptr;
}

void adopt_zone(const std::string& name, const Zone& zone) {
  auto& [mutex, zones] = known_zones();
  const std::lock_guard lock(mutex);
  zones.try_emplace(name, zone);
}

const Zone& zone_named(std::string_view name) {
  const Zone* const zone = find_zone(name);
  ensure(zone != nullptr, "a zone's name has been checked");
  return *zone;
}

}  // namespace cleave::calendar
