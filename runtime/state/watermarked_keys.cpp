#include "runtime/state/watermarked_keys.hpp"

#include <algorithm>

#include "runtime/columns/times.hpp"

namespace cleave::state {

WatermarkedKeys::WatermarkedKeys(std::span<const std::size_t> columns) {
  keys_.reserve(columns.size());
  for (const std::size_t column : columns) keys_.push_back({column});
}

void WatermarkedKeys::raise(std::size_t column, std::int64_t watermark) {
  for (Key& key : keys_) {
    if (key.column == column) key.watermark = std::max(key.watermark, watermark);
  }
}

void WatermarkedKeys::note(const columns::Batch& batch) {
  for (Key& key : keys_) {
    const columns::Column wide = columns::with_wide_cells(batch.columns[key.column], batch.rows);
    std::int64_t least = key.least;
    for (const std::int64_t time : std::span(wide.as<const std::int64_t>(), batch.rows)) least = std::min(least, time);
    key.least = least;
  }
}

void WatermarkedKeys::clear() {
  for (Key& key : keys_) key.least = highest;
}

std::int64_t WatermarkedKeys::least(std::size_t column) const {
  const auto key = std::ranges::find(keys_, column, &Key::column);
  return key == keys_.end() ? highest : key->least;
}

bool WatermarkedKeys::has_passed_some() const {
  return std::ranges::any_of(keys_, [](const Key& key) { return key.least < key.watermark; });
}

columns::RowList WatermarkedKeys::unpassed_rows(const columns::Batch& batch) const {
  columns::RowList rows = columns::row_run(0, batch.rows);
  for (const Key& key : keys_) {
    const columns::Column wide = columns::with_wide_cells(batch.columns[key.column], batch.rows);
    std::erase_if(rows, [&](std::uint32_t row) { return wide.as<const std::int64_t>()[row] < key.watermark; });
  }
  return rows;
}

}  // namespace cleave::state
