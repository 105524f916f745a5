#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace cleave::io::parquet::writing {

template <class Cell>
struct Dictionary {
  std::vector<Cell> entries;           ///< In the order in which they first occur.
  std::vector<std::uint32_t> indices;  ///< One for each value.
};

/// Nothing if the values need more than `most` entries, or if a sample shows that they will. Floats are told apart
/// by their bits.
template <class Cell>
std::optional<Dictionary<Cell>> make_dictionary(std::span<const Cell> values, std::size_t most);

}  // namespace cleave::io::parquet::writing
