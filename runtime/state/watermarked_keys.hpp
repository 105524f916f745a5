#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "runtime/columns/selection.hpp"

namespace cleave::state {

/// Follows the key columns that have watermarks, for a table of keys. A key has *passed* once any of these columns is
/// below its watermark, for then no later row has that key. No such column has a null.
class WatermarkedKeys {
 public:
  /// The columns hold times or integers.
  explicit WatermarkedKeys(std::span<const std::size_t> columns);

  /// Passes over a column that it does not follow.
  void raise(std::size_t column, std::int64_t watermark);
  /// The table now has the keys of these rows.
  void note(const columns::Batch& batch);
  /// The table is empty again. The watermarks stand.
  void clear();

  /// The table's least key in that column. The greatest number if it has none, or does not follow the column.
  [[nodiscard]] std::int64_t least(std::size_t column) const;
  /// Whether some key of the table has passed.
  [[nodiscard]] bool has_passed_some() const;
  /// The rows whose keys have not passed.
  [[nodiscard]] columns::RowList unpassed_rows(const columns::Batch& batch) const;

 private:
  static constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();

  struct Key {
    std::size_t column = 0;
    std::int64_t watermark = std::numeric_limits<std::int64_t>::min();
    std::int64_t least = highest;  ///< In the table.
  };

  std::vector<Key> keys_;
};

}  // namespace cleave::state
