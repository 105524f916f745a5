#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Decimals are held as their units: 1.50 at scale 2 is 150. Every function here gives nothing where the units do not
// fit in 64 bits.
namespace cleave::ir {

/// `digits` is from 0 to 18.
constexpr std::int64_t power_of_ten(int digits) {
  std::int64_t power = 1;
  while (digits-- > 0) power *= 10;
  return power;
}

/// What becomes of digits beyond the scale that are not zero.
enum class ExtraDigits : std::uint8_t {
  Refuse,
  Round,  ///< A half goes away from zero.
};

/// The same number in units of another scale. `from` may be any number, and `to` is from 0 to 18.
std::optional<std::int64_t> rescale(__int128 units, int from, int to, ExtraDigits extra = ExtraDigits::Refuse);

/// Reads a finite number in any spelling that a float may have, such as `-1.5`, `.5` or `1e3`, with no blanks.
std::optional<std::int64_t> parse_decimal(std::string_view text, int scale, ExtraDigits extra = ExtraDigits::Refuse);

/// Writes all `scale` digits, in at most 21 bytes, and gives their end.
char* put_decimal(char* to, std::int64_t units, int scale);

}  // namespace cleave::ir
