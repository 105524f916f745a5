#pragma once

#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {

/// `min` and `max` pick the value with the highest score. That is its ordered bits, which a `flip` of all ones
/// complements for `min`, or all ones for NaN.
template <class Cell>
columns::Bits<Cell> extreme_score(Cell value, columns::Bits<Cell> flip) {
  return (columns::to_ordered(value) ^ flip) | columns::nan_mask(value);
}

}  // namespace cleave::aggregates
