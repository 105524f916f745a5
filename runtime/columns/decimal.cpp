#include "runtime/columns/decimal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "planner/calendar/text_cursor.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::columns {

using scanning::Wide;

std::optional<std::int64_t> parse_decimal(std::string_view text, int scale, ExtraDigits extra) {
  return ir::parse_decimal(trim_blanks(text), scale, extra);
}

bool convert_text(ir::Scalar scalar, std::string_view text, void* cell) {
  if (!is_decimal(scalar)) return parse_scalar(scalar, text, cell);
  const std::optional<std::int64_t> units = columns::parse_decimal(text, scale_of(scalar), ExtraDigits::Round);
  if (units) std::memcpy(cell, &*units, sizeof *units);
  return units.has_value();
}

double decimal_to_f64(Wide units, int scale) {
  // The quotient of two exact doubles is rounded once.
  constexpr Wide exact = Wide{1} << 53;
  if (units >= -exact && units <= exact && scale >= 0 && scale <= 18) {
    return static_cast<double>(static_cast<std::int64_t>(units)) / static_cast<double>(power_of_ten(scale));
  }
  return parse_f64(fmt::format("{}e{}", units, -std::int64_t{scale})).value();
}

std::optional<std::int64_t> f64_to_decimal(double x, int scale) {
  if (!(std::abs(x) <= 0x1p63)) return {};
  int exponent = 0;
  const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(std::abs(x), &exponent), 53));
  const int shift = std::min(53 - exponent, 120);
  const Wide scaled = Wide{mantissa} * power_of_ten(scale);
  const Wide size = shift <= 0 ? scaled << -shift : (scaled + (Wide{1} << (shift - 1))) >> shift;
  return scanning::narrow(x < 0 ? -size : size);
}

}  // namespace cleave::columns
