#include "planner/ir/decimal.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace cleave::ir {
namespace {

using Wide = __int128;

std::optional<std::int64_t> narrowed(Wide units) {
  const auto cut = static_cast<std::int64_t>(units);
  return cut == units ? std::optional(cut) : std::nullopt;
}

std::string_view take_digits(std::string_view& text) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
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
    if (!narrowed(units)) return {};
  }
  int dropped = 0;  // The digit after the last one that is kept, with the number's sign.
  for (; from > to && (units != 0 || dropped != 0); --from, units /= 10) {
    dropped = static_cast<int>(units % 10);
    if (dropped != 0 && extra == ExtraDigits::Refuse) return {};
  }
  return narrowed(units + dropped / 5);
}

std::optional<std::int64_t> parse_decimal(std::string_view text, int scale, ExtraDigits extra) {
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
  return narrowed(negative ? -size : size);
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

}  // namespace cleave::ir
