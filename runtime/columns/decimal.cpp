#include "runtime/columns/decimal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdlib>

#include "runtime/columns/text_cursor.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::columns {
namespace {

using scanning::Wide;

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, scanning::is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// Whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// The exponent that is the whole text, or 0 if that is empty. A huge one is cut to more than any text has digits.
std::optional<std::int64_t> parse_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text.front() != 'e' && text.front() != 'E') return {};
  text.remove_prefix(1);
  const bool negative = take_sign(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty()) return {};
  std::int64_t size = 0;
  for (const char digit : digits) size = std::min(size * 10 + (digit - '0'), power_of_ten(15));
  return negative ? -size : size;
}

}  // namespace

std::optional<std::int64_t> rescale(Wide units, int from, int to, ExtraDigits extra) {
  for (; from < to && units != 0; ++from, units *= 10) {
    if (!scanning::narrow(units)) return {};
  }
  int dropped = 0;  // The digit after the last one that is kept, with the number's sign.
  for (; from > to && (units != 0 || dropped != 0); --from, units /= 10) {
    dropped = static_cast<int>(units % 10);
    if (dropped != 0 && extra == ExtraDigits::Refuse) return {};
  }
  return scanning::narrow(units + dropped / 5);
}

std::optional<std::int64_t> parse_decimal(std::string_view text, int scale, ExtraDigits extra) {
  text = trim_blanks(text);
  const bool negative = take_sign(text);
  const std::string_view whole = take_digits(text);
  if (text.starts_with('.')) text.remove_prefix(1);
  const std::string_view fraction = take_digits(text);
  const std::optional<std::int64_t> exponent = parse_exponent(text);
  if (!exponent || (whole.empty() && fraction.empty())) return {};

  constexpr Wide largest = Wide{1} << 63;
  std::int64_t wanted = std::ssize(whole) + *exponent + scale;  // Digits that are still to come before the scale ends.
  Wide size = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (wanted > 0) size = size * 10 + (digit - '0');
      if (size > largest || (wanted <= 0 && digit != '0' && extra == ExtraDigits::Refuse)) return {};
      if (wanted-- == 0 && digit >= '5') ++size;
    }
  }
  for (; wanted > 0 && size != 0 && size <= largest; --wanted) size *= 10;
  return scanning::narrow(negative ? -size : size);
}

char* put_decimal(char* to, std::int64_t units, int scale) {
  if (units < 0) *to++ = '-';
  std::uint64_t size = units < 0 ? -static_cast<std::uint64_t>(units) : static_cast<std::uint64_t>(units);
  std::array<char, 18> fraction{};
  for (int at = scale - 1; at >= 0; --at, size /= 10) fraction[at] = static_cast<char>('0' + size % 10);
  to = std::to_chars(to, to + 19, size).ptr;
  if (scale != 0) *to++ = '.';
  return std::copy_n(fraction.begin(), scale, to);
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
