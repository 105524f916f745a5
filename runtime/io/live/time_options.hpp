#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/split.hpp"

namespace cleave::io {

/// A clock that counts nanoseconds can add this much to the present.
inline constexpr std::chrono::days longest_time_option(36'500);

/// A live source's `idle=`, `clock=` and `stamp=`.
struct TimeOptions {
  /// Refuses a bad value.
  explicit TimeOptions(const Address& address);

  [[nodiscard]] bool follows_clock() const { return clock || stamp; }
  /// Lets the rows of an earlier run be as far ahead of the clock as these options do, if that is further.
  void widen(Arrival& arrival) const;

  std::chrono::microseconds idle = std::chrono::minutes(1);
  std::optional<std::chrono::microseconds> clock;
  std::optional<std::string> stamp;
};

/// Refuses those options on an input that is not live, and a `stamp=` that names no field for it.
void check_time_options(const Address& address, const std::vector<ir::Field>& fields);
/// Refuses `clock=` unless it suits the input's watermark.
void check_time_options(const Address& address, const ir::Input& input);

}  // namespace cleave::io
