#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/formats/parquet/metadata.hpp"

namespace cleave::io::parquet::writing {

/// A decimal has up to 19 digits, and an INT64 may hold only 18.
inline constexpr std::int32_t decimal_digits = 19;
inline constexpr std::int32_t decimal_bytes = 9;

/// How one field is stored. An array is a list for each of its dimensions, and only the outermost may be null.
struct Leaf {
  explicit Leaf(ir::Field stored);

  ir::Field field;
  std::vector<SchemaElement> schema;  ///< From the field down to the leaf.
  unsigned max_definition = 0;
  unsigned max_repetition = 0;
  /// The levels of a row that is not null. They end at a dimension that is empty.
  std::uint8_t definition = 0;
  std::size_t levels_in_row = 1;

  [[nodiscard]] Physical physical() const { return schema.back().type.value(); }
  /// The repetition levels of such a row.
  [[nodiscard]] std::vector<std::uint8_t> repetitions() const;
};

}  // namespace cleave::io::parquet::writing
