#include "runtime/io/zone_option.hpp"

#include <fmt/format.h>

#include "planner/calendar/zone_database.hpp"

namespace cleave::io {

std::string zone_rules_of(const Address& address) {
  const auto name = address.option("zone");
  if (!name) return {};
  const calendar::Zone* const zone = calendar::find_zone(*name);
  if (zone == nullptr) address.refuse(fmt::format("no time zone is named `{}`; {}", *name, calendar::zone_hint));
  return zone->rules();
}

void adopt_zone_rules(const Address& address, const std::string& rules) {
  if (const auto name = address.option("zone")) calendar::adopt_zone(*name, calendar::Zone::with_rules(rules));
}

}  // namespace cleave::io
