#pragma once

#include <cstdint>
#include <string>

#include "runtime/io/address.hpp"

namespace cleave::io::kafka {

inline constexpr std::string_view scheme = "kafka://";

/// The place `kafka://HOST:PORT[,HOST:PORT...]/TOPIC`.
struct Topic {
  /// Refuses any other.
  explicit Topic(const Address& address);

  std::string brokers;
  std::string name;
};

/// What the protocol has for the two ends of a partition, where it otherwise has a time in milliseconds.
inline constexpr std::int64_t earliest = -2;
inline constexpr std::int64_t latest = -1;

/// A source's `from=`: one of those, or a time. Refuses a bad value.
std::int64_t start_of(const Address& address);
/// A source's `until=end`. Refuses a bad value.
bool stops_at_end(const Address& address);

/// For messages, in which the number after it is an offset.
std::string partition_name(const Address& address, std::int32_t partition);

}  // namespace cleave::io::kafka
