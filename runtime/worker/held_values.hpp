#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::worker {

/// Follows the least value of one column among the rows that an operator holds, as `ir::Holding` describes them. It is
/// exact for the latest batches. An older one counts as held until all its rows are released, which bounds the memory.
class HeldValues {
 public:
  HeldValues(std::size_t key, std::size_t column, bool in_order) : key_(key), column_(column), in_order_(in_order) {}

  [[nodiscard]] std::size_t column() const { return column_; }
  void add(const columns::Batch& batch);
  /// For rows that come before any are added, and not in their order.
  void restore(const columns::Batch& batch);
  /// Of the rows that this bound, which never descends, does not release. The greatest i64 if there are none.
  std::int64_t least(std::int64_t bound);

 private:
  struct Row {
    std::int64_t key = std::numeric_limits<std::int64_t>::min();
    std::int64_t value = std::numeric_limits<std::int64_t>::max();
  };
  struct Run {
    std::vector<Row> rows;
    Row least{};  ///< Until this row is released, the others need not be looked at.

    void add(Row row);
    void release(std::int64_t bound);
    /// A row that is held as long as any of these, and holds back as much.
    [[nodiscard]] Row summary() const;
  };

  std::size_t key_;
  std::size_t column_;
  bool in_order_;
  std::int64_t greatest_key_ = std::numeric_limits<std::int64_t>::min();
  std::deque<Run> latest_;
  Run older_;
};

}  // namespace cleave::worker
