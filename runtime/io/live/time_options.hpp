#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "runtime/io/address.hpp"

namespace cleave::io {

/// A live source's `idle=`, `clock=` and `stamp=`.
struct TimeOptions {
  /// Refuses a bad value.
  explicit TimeOptions(const Address& address);

  [[nodiscard]] bool follows_clock() const { return clock || stamp; }

  std::chrono::microseconds idle = std::chrono::minutes(1);
  std::optional<std::chrono::microseconds> clock;
  std::optional<std::string> stamp;
};

}  // namespace cleave::io
