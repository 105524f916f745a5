#pragma once

#include <fmt/format.h>

#include <random>
#include <string>

namespace cleave::io {

/// Sixteen hexadecimal digits that cannot be guessed.
inline std::string random_digits() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace cleave::io
