#include "runtime/worker/reading/lateness.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/columns/times.hpp"

namespace cleave::worker {
namespace {

/// Calls `visit` with each section that has rows in the batch, and the first and the end of those.
template <class Visit>
void each_section_in(const HeldSplit& held, const columns::Batch& batch, Visit visit) {
  const std::span positions(batch.position->as<const std::int64_t>(), batch.rows);
  for (std::size_t first = 0, end = 0; first < batch.rows; first = end) {
    const auto next =
        std::ranges::upper_bound(held.extents, positions[first], {}, &std::pair<std::int64_t, io::Extent>::first);
    end =
        next == held.extents.end() ? batch.rows : std::ranges::lower_bound(positions, next->first) - positions.begin();
    visit(static_cast<std::size_t>(next - held.extents.begin()) - 1, first, end);
  }
}

}  // namespace

std::int64_t watermark_after(std::int64_t newest, std::int64_t allowance) {
  return std::max(newest, earliest_time + allowance) - allowance;
}

void stamp_rows(HeldSplit& held, const message::ConfirmSplit& confirmation) {
  if (std::ranges::none_of(held.sections, [](const io::Split& split) { return split.arrival.stamp.has_value(); }))
    return;
  std::vector<message::SectionTimes> times = confirmation.sections;
  for (columns::Batch& batch : held.batches) {
    std::optional<std::size_t> copied;
    each_section_in(held, batch, [&](std::size_t section, std::size_t first, std::size_t end) {
      const std::optional<std::size_t> field = held.sections[section].arrival.stamp;
      if (!field) return;
      columns::Column& column = batch.columns[*field];
      if (std::exchange(copied, field) != field) {
        // Other batches share it.
        columns::Column own = columns::Column::make(column.type, batch.rows);
        std::copy_n(column.as<const std::int64_t>(), batch.rows, own.as<std::int64_t>());
        column = std::move(own);
      }
      auto* const cells = column.as<std::int64_t>();
      std::iota(cells + first, cells + end, times.at(section).first_stamp);
      times[section].first_stamp = cells[end - 1] + 1;
    });
  }
}

void note_newest_times(const HeldSplit& held, const ir::Watermark& watermark,
                       std::span<message::SectionSummary> summaries) {
  for (message::SectionSummary& summary : summaries) summary.newest = earliest_time;
  for (const columns::Batch& batch : held.batches) {
    const columns::Column wide = columns::with_wide_cells(batch.columns[watermark.field], batch.rows);
    const auto* const times = wide.as<const std::int64_t>();
    each_section_in(held, batch, [&](std::size_t section, std::size_t first, std::size_t end) {
      std::int64_t& newest = summaries[section].newest;
      newest = std::max(newest, std::ranges::max(std::span(times + first, times + end)));
    });
  }
}

std::vector<io::BadRow> judge_rows(HeldSplit& held, const ir::Input& input, const message::ConfirmSplit& confirmation) {
  const std::size_t field = input.watermark.value().field;
  const std::int64_t allowance = input.watermark.value().allowance;
  std::vector<message::SectionTimes> sections = confirmation.sections;
  std::vector<io::BadRow> late;
  std::vector<std::uint32_t> kept;
  for (columns::Batch& batch : held.batches) {
    const columns::Column wide = columns::with_wide_cells(batch.columns[field], batch.rows);
    const auto* const times = wide.as<const std::int64_t>();
    kept.clear();
    each_section_in(held, batch, [&](std::size_t section, std::size_t first, std::size_t end) {
      const bool is_stamped = held.sections[section].arrival.stamp == field;
      const std::int64_t ceiling = sections[section].ceiling;
      std::int64_t newest = sections[section].newest_before;
      for (std::size_t row = first; row < end && (confirmation.skips_late_rows || late.empty()); ++row) {
        if (times[row] >= watermark_after(newest, allowance) || is_stamped) {
          newest = std::max(newest, std::min(times[row], ceiling));
          kept.push_back(static_cast<std::uint32_t>(row));
          continue;
        }
        const std::int64_t position = batch.position->as<std::int64_t>()[row];
        late.push_back({position, position % io::split_positions,
                        io::late_reason(input.fields[field], times[row], newest, allowance)});
      }
      sections[section].newest_before = newest;
    });
    if (kept.size() < batch.rows) batch = columns::gather(batch, kept);
  }
  return late;
}

}  // namespace cleave::worker
