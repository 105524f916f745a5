#include "runtime/state/due_slots.hpp"

#include <algorithm>
#include <utility>

#include "runtime/columns/times.hpp"

namespace cleave::state {
namespace {

constexpr std::size_t visits_before_sorting = 6;

}  // namespace

std::span<const DueSlots::Entry> DueSlots::Run::take_below(std::int64_t watermark) {
  const std::span left = std::span(entries).subspan(taken);
  std::size_t count = 0;
  if (++visits == visits_before_sorting) std::ranges::sort(left, {}, &Entry::time);
  if (visits >= visits_before_sorting) {
    count = std::ranges::lower_bound(left, watermark, {}, &Entry::time) - left.begin();
  } else {
    // A partition without branches, since the times may come in any order.
    for (Entry& entry : left) {
      const bool is_due = entry.time < watermark;
      std::swap(entry, left[count]);
      count += is_due ? 1 : 0;
    }
  }
  taken += count;
  return left.first(count);
}

std::int64_t DueSlots::Run::least() const {
  if (visits >= visits_before_sorting) return entries[taken].time;
  return std::ranges::min(std::span(entries).subspan(taken), {}, &Entry::time).time;
}

DueSlots::DueSlots(std::span<const std::size_t> columns) {
  indexes_.reserve(columns.size());
  for (const std::size_t column : columns) indexes_.push_back({column});
}

void DueSlots::add(const columns::Batch& batch, columns::Rows slots, std::size_t slot_end) {
  generations_.resize(std::max(generations_.size(), slot_end));
  std::uint32_t* const generations = generations_.data();
  const columns::RowList firsts = columns::rows_where(batch.rows, [=](std::size_t row) {
    std::uint32_t& generation = generations[slots[row]];
    return std::exchange(generation, generation | 1) % 2 == 0;
  });
  if (firsts.empty()) return;
  open_ += firsts.size();
  for (Index& index : indexes_) {
    std::vector<Entry> entries(firsts.size());
    const columns::Column wide = columns::with_wide_cells(batch.columns[index.column], batch.rows);
    std::ranges::transform(firsts, entries.begin(), [&](std::uint32_t row) {
      return Entry{wide.as<const std::int64_t>()[row], slots[row], generations[slots[row]]};
    });
    file(index, {std::move(entries)});
    index.entries += firsts.size();
    if (index.entries > 2 * open_ + columns::batch_rows) drop_stale_entries(index);
  }
}

columns::RowList DueSlots::take_below(std::size_t column, std::int64_t watermark) {
  columns::RowList due;
  const auto index = std::ranges::find(indexes_, column, &Index::column);
  while (index != indexes_.end() && !index->runs.empty() && index->runs.begin()->first < watermark) {
    Run run = std::move(index->runs.extract(index->runs.begin()).mapped());
    const std::span<const Entry> entries = run.take_below(watermark);
    index->entries -= entries.size();
    for (const Entry& entry : entries) {
      if (!is_current(entry)) continue;
      ++generations_[entry.slot];
      due.push_back(entry.slot);
    }
    file(*index, std::move(run));
  }
  open_ -= due.size();
  return due;
}

std::int64_t DueSlots::least(std::size_t column) const {
  const auto index = std::ranges::find(indexes_, column, &Index::column);
  return index == indexes_.end() || index->runs.empty() ? INT64_MAX : index->runs.begin()->first;
}

columns::RowList DueSlots::take_all() {
  for (Index& index : indexes_) index = {index.column};
  open_ = 0;
  const std::vector<std::uint32_t> generations = std::exchange(generations_, {});
  return columns::rows_where(generations.size(), [&](std::size_t slot) { return generations[slot] % 2 != 0; });
}

void DueSlots::file(Index& index, Run run) {
  if (run.taken == run.entries.size()) return;
  const std::int64_t least = run.least();
  index.runs.emplace(least, std::move(run));
}

void DueSlots::drop_stale_entries(Index& index) {
  Run current;
  for (const auto& [earliest, run] : std::exchange(index.runs, {})) {
    for (const Entry& entry : std::span(run.entries).subspan(run.taken)) {
      if (is_current(entry)) current.entries.push_back(entry);
    }
  }
  index.entries = current.entries.size();
  file(index, std::move(current));
}

}  // namespace cleave::state
