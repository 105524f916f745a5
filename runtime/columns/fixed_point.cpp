#include "runtime/columns/fixed_point.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "planner/ir/fault.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::columns {

void append_fixed(std::string& out, double number, int digits) {
  if (!std::isfinite(number)) return format_scalar(out, Scalar::F64, &number);
  std::array<char, std::numeric_limits<double>::max_exponent10 + ir::max_digits + 3> text;
  out.append(text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed, digits).ptr);
}

void append_fixed(std::string& out, std::int64_t units, int scale, int digits) {
  std::uint64_t size = units < 0 ? 0 - static_cast<std::uint64_t>(units) : units;
  for (; scale > digits; --scale) size = (size + (scale == digits + 1 ? 5 : 0)) / 10;
  if (units < 0 && size != 0) out += '-';
  const std::string text = std::to_string(size);
  out.append(std::max<std::ptrdiff_t>(scale + 1 - std::ssize(text), 0), '0').append(text);
  if (digits != 0) out.insert(out.size() - scale, 1, '.').append(digits - scale, '0');
}

}  // namespace cleave::columns
