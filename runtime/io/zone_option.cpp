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

}  // namespace cleave::io
