#include "runtime/state/due_slots.hpp"

#include <algorithm>
#include <utility>

#include "runtime/columns/integers.hpp"

namespace cleave::state {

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
    if (!std::ranges::is_sorted(entries, {}, &Entry::time)) std::ranges::sort(entries, {}, &Entry::time);
    const std::int64_t earliest = entries.front().time;
    index.runs.emplace_hint(index.runs.end(), earliest, Run{std::move(entries)});
    index.entries += firsts.size();
    if (index.entries > 2 * open_ + columns::batch_rows) drop_stale_entries(index);
  }
}

columns::RowList DueSlots::take_below(std::size_t column, std::int64_t watermark) {
  columns::RowList due;
  const auto index = std::ranges::find(indexes_, column, &Index::column);
  while (index != indexes_.end() && !index->runs.empty() && index->runs.begin()->first < watermark) {
    auto filed = index->runs.extract(index->runs.begin());
    auto& [entries, taken] = filed.mapped();
    for (; taken < entries.size() && entries[taken].time < watermark; ++taken, --index->entries) {
      if (!is_current(entries[taken])) continue;
      ++generations_[entries[taken].slot];
      due.push_back(entries[taken].slot);
    }
    if (taken == entries.size()) continue;
    filed.key() = entries[taken].time;
    index->runs.insert(std::move(filed));
  }
  open_ -= due.size();
  return due;
}

columns::RowList DueSlots::take_all() {
  for (Index& index : indexes_) index = {index.column};
  open_ = 0;
  const std::vector<std::uint32_t> generations = std::exchange(generations_, {});
  return columns::rows_where(generations.size(), [&](std::size_t slot) { return generations[slot] % 2 != 0; });
}

void DueSlots::drop_stale_entries(Index& index) {
  Run current;
  for (const auto& [earliest, run] : std::exchange(index.runs, {})) {
    for (const Entry& entry : std::span(run.entries).subspan(run.taken)) {
      if (is_current(entry)) current.entries.push_back(entry);
    }
  }
  index.entries = current.entries.size();
  std::ranges::sort(current.entries, {}, &Entry::time);
  const std::int64_t earliest = current.entries.at(0).time;
  index.runs.emplace(earliest, std::move(current));
}

}  // namespace cleave::state
