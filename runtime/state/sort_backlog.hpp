#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/state/row_log.hpp"

namespace cleave::state {

/// The rows of a sort that wait for a watermark on their first column, the time. Each batch is sorted as it comes, and
/// filed under its earliest time. So a watermark touches only the rows that it releases, and those need only be merged.
class SortBacklog {
 public:
  explicit SortBacklog(std::vector<std::uint8_t> descending) : descending_(std::move(descending)) {}

  /// The rows sort as those of a SortedRun do.
  void add(const columns::Batch& rows);

  [[nodiscard]] bool empty() const { return batches_.empty(); }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// It must not be empty.
  [[nodiscard]] std::int64_t earliest() const { return batches_.begin()->first; }
  [[nodiscard]] bool has_below(std::int64_t time) const { return !empty() && earliest() < time; }

  /// Takes out the rows below this time. Each batch ascends by its positions, which are the sort keys as bytes.
  std::vector<columns::Batch> take_below(std::int64_t time);
  /// Takes out the batch with the earliest time.
  columns::Batch take_first();

  /// Shows the rows that `out` lacks, as `add` takes them.
  void save(Segments* out, const std::function<void(columns::Batch)>& show);

 private:
  void file(columns::Batch batch);

  std::vector<std::uint8_t> descending_;
  std::multimap<std::int64_t, columns::Batch> batches_;
  std::size_t rows_ = 0;
  BatchLog log_;
};

}  // namespace cleave::state
