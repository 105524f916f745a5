#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/ir/decimal.hpp"
#include "planner/ir/scalar.hpp"

// Decimals to and from text and floats.
namespace cleave::columns {

using ir::ExtraDigits;
using ir::power_of_ten;
using ir::put_decimal;
using ir::rescale;

/// `ir::parse_decimal`, with blanks allowed around the text.
std::optional<std::int64_t> parse_decimal(std::string_view text, int scale, ExtraDigits extra = ExtraDigits::Refuse);

/// What a conversion in a program makes of a text: `parse_scalar`, but that a decimal is rounded.
bool convert_text(ir::Scalar scalar, std::string_view text, void* cell);

/// The nearest double. `scale` may be any number.
double decimal_to_f64(__int128 units, int scale);

/// The exact value of `x`, rounded. Nothing also if it is not finite, or does not fit.
std::optional<std::int64_t> f64_to_decimal(double x, int scale);

}  // namespace cleave::columns
