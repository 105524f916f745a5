#include "runtime/worker/held_values.hpp"

#include <algorithm>
#include <utility>

#include "runtime/columns/times.hpp"

namespace cleave::worker {

void HeldValues::Run::add(Row row) {
  if (row.value < least.value || (row.value == least.value && row.key > least.key)) least = row;
  // A row that goes no later than its neighbour, and is no less, makes no difference.
  if (!rows.empty() && row.key <= rows.back().key && row.value >= rows.back().value) return;
  while (!rows.empty() && rows.back().key <= row.key && rows.back().value >= row.value) rows.pop_back();
  rows.push_back(row);
}

void HeldValues::Run::release(std::int64_t bound) {
  if (least.key >= bound) return;
  least = {};
  for (const Row row : std::exchange(rows, {})) {
    if (row.key >= bound) add(row);
  }
}

HeldValues::Row HeldValues::Run::summary() const { return {std::ranges::max(rows, {}, &Row::key).key, least.value}; }

void HeldValues::add(const columns::Batch& batch) {
  constexpr std::size_t most_runs = 64;
  if (batch.rows == 0) return;
  const columns::Column keys = columns::with_wide_cells(batch.columns.at(key_), batch.rows);
  const columns::Column values = columns::with_wide_cells(batch.columns.at(column_), batch.rows);
  Run& run = latest_.emplace_back();
  for (std::size_t row = 0; row < batch.rows; ++row) {
    const std::int64_t key = keys.as<const std::int64_t>()[row];
    greatest_key_ = std::max(greatest_key_, key);
    run.add({in_order_ ? greatest_key_ : key, values.as<const std::int64_t>()[row]});
  }
  if (latest_.size() <= most_runs) return;
  older_.add(latest_.front().summary());
  latest_.pop_front();
}

void HeldValues::restore(const columns::Batch& batch) {
  add(batch);
  if (!in_order_ || latest_.empty()) return;
  older_.add({greatest_key_, std::min(older_.least.value, latest_.back().least.value)});
  latest_.clear();
}

std::int64_t HeldValues::least(std::int64_t bound) {
  older_.release(bound);
  std::int64_t value = older_.least.value;
  for (Run& run : latest_) {
    run.release(bound);
    value = std::min(value, run.least.value);
  }
  std::erase_if(latest_, [](const Run& run) { return run.rows.empty(); });
  return value;
}

}  // namespace cleave::worker
