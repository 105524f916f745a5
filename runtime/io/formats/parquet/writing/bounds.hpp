#pragma once

#include <algorithm>
#include <span>
#include <type_traits>

#include "runtime/io/formats/parquet/writing/plain.hpp"

// The least and greatest value of a column chunk, of which there is at least one.
namespace cleave::io::parquet::writing {

/// A long text is cut to a shorter one that still bounds it.
Statistics bounds_of(std::span<const columns::Text> values, Physical physical);

/// A chunk with a NaN gets no bounds, since readers differ on where a NaN stands.
template <class Number>
Statistics bounds_of(std::span<const Number> values, Physical physical) {
  Number least = values.front();
  Number greatest = values.front();
  bool has_nan = false;
  for (const Number value : values) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    if constexpr (std::is_floating_point_v<Number>) has_nan |= __builtin_isnan(value) != 0;
  }
  if (has_nan) return {};
  if constexpr (std::is_floating_point_v<Number>) {
    if (least == 0) least = -Number{0};
    if (greatest == 0) greatest = 0;
  }
  Statistics bounds{.max_value = "", .min_value = "", .is_max_value_exact = true, .is_min_value_exact = true};
  put_plain<Number>(*bounds.min_value, {&least, 1}, physical);
  put_plain<Number>(*bounds.max_value, {&greatest, 1}, physical);
  return bounds;
}

}  // namespace cleave::io::parquet::writing
