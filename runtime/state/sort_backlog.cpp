#include "runtime/state/sort_backlog.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/columns/compaction.hpp"
#include "runtime/columns/times.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::state {

void SortBacklog::add(const columns::Batch& rows) {
  // So many batches may keep their input's buffers alive. Nearly sorted rows leave before there are more.
  constexpr std::size_t uncompacted_batches = 4;
  if (rows.rows == 0) return;
  const columns::EncodedRows keys = encode_sort_keys(rows, descending_, &rows.columns.back());
  const columns::RowList order = radix_sort(keys, rows.rows);
  columns::Batch sorted = columns::gather(columns::Batch{rows.rows, rows.columns}, order);
  if (batches_.size() >= uncompacted_batches) sorted = columns::compact(std::move(sorted));
  sorted.position = keys_as_positions(keys, order);
  file(std::move(sorted));
}

void SortBacklog::file(columns::Batch batch) {
  const std::int64_t earliest = columns::time_at(batch.columns[0], 0);
  rows_ += batch.rows;
  batches_.emplace(earliest, std::move(batch));
}

columns::Batch SortBacklog::take_first() {
  columns::Batch batch = std::move(batches_.extract(batches_.begin()).mapped());
  rows_ -= batch.rows;
  return batch;
}

std::vector<columns::Batch> SortBacklog::take_below(std::int64_t time) {
  std::vector<columns::Batch> due;
  while (has_below(time)) {
    columns::Batch& batch = due.emplace_back(take_first());
    const auto rows = std::views::iota(std::size_t{0}, batch.rows);
    const auto is_due = [&](std::size_t row) { return columns::time_at(batch.columns[0], row) < time; };
    const auto count = static_cast<std::size_t>(std::ranges::partition_point(rows, is_due) - rows.begin());
    if (count < batch.rows) file(columns::slice(batch, count, batch.rows - count));
    batch.rows = count;
  }
  return due;
}

void SortBacklog::save(Segments* out, const std::function<void(columns::Batch)>& show) {
  std::vector<columns::Batch> all;
  all.reserve(batches_.size());
  for (const auto& [earliest, batch] : batches_) all.push_back({batch.rows, batch.columns});
  log_.save(out, all, show);
}

}  // namespace cleave::state
