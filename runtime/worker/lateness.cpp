#include "runtime/worker/lateness.hpp"

#include <algorithm>

#include "runtime/columns/times.hpp"

namespace cleave::worker {

std::int64_t watermark_after(std::int64_t newest, const ir::Watermark& watermark) {
  return std::max(newest, earliest_time + watermark.allowance) - watermark.allowance;
}

std::int64_t newest_time(const std::vector<columns::Batch>& batches, const ir::Watermark& watermark) {
  std::int64_t newest = earliest_time;
  for (const columns::Batch& batch : batches) {
    const columns::Column wide = columns::with_wide_cells(batch.columns[watermark.field], batch.rows);
    const std::span times(wide.as<const std::int64_t>(), batch.rows);
    newest = std::max(newest, std::ranges::max(times));
  }
  return newest;
}

std::vector<io::BadRow> remove_late_rows(std::vector<columns::Batch>& batches, const ir::Input& input,
                                         std::int64_t newest_before, bool skipped) {
  const ir::Watermark& watermark = *input.watermark;
  std::int64_t newest = newest_before;
  std::vector<io::BadRow> late;
  std::vector<std::uint32_t> kept;
  for (columns::Batch& batch : batches) {
    const columns::Column wide = columns::with_wide_cells(batch.columns[watermark.field], batch.rows);
    const auto* const times = wide.as<const std::int64_t>();
    kept.clear();
    for (std::uint32_t row = 0; row < batch.rows && (skipped || late.empty()); ++row) {
      if (times[row] >= watermark_after(newest, watermark)) {
        newest = std::max(newest, times[row]);
        kept.push_back(row);
        continue;
      }
      const std::int64_t position = batch.position->as<std::int64_t>()[row];
      late.push_back({position, position % io::split_positions,
                      io::late_reason(input.fields[watermark.field], times[row], newest, watermark.allowance)});
    }
    if (kept.size() < batch.rows) batch = columns::gather(batch, kept);
  }
  return late;
}

}  // namespace cleave::worker
