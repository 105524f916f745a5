#pragma once

#include <string>

#include "planner/calendar/zone.hpp"
#include "runtime/io/address.hpp"

// The source option `zone=`. A split's Layout carries the zone's rules, so that a shard needs no database of zones.
namespace cleave::io {

/// Empty without the option. The address is refused if there is no such zone.
std::string zone_rules_of(const Address& address);

/// For a shard that splits files itself: makes `zone_rules_of` give what it gave in the launcher.
void adopt_zone_rules(const Address& address, const std::string& rules);

/// Null if they are empty.
inline const calendar::Zone* zone_with(const std::string& rules) {
  return rules.empty() ? nullptr : &calendar::Zone::with_rules(rules);
}

}  // namespace cleave::io
