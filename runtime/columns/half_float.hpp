#pragma once

#include <cmath>
#include <cstdint>

namespace cleave::columns {

/// The value of an IEEE 754 float of 16 bits.
inline float half_to_f32(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

}  // namespace cleave::columns
