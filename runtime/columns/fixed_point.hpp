#pragma once

#include <cstdint>
#include <string>

// `str(x, digits)`: a number with that many digits after the point, from 0 to `ir::max_digits`.
namespace cleave::columns {

/// The exact value, rounded as printf does: an exact half goes to the even digit.
void append_fixed(std::string& out, double number, int digits);

/// The number is `units` over ten to the power of `scale`. A half goes away from zero, and a zero has no sign.
void append_fixed(std::string& out, std::int64_t units, int scale, int digits);

}  // namespace cleave::columns
