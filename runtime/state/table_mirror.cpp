#include "runtime/state/table_mirror.hpp"

#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace cleave::state {
namespace {

/// The slots that a table has for the keys of these rows, each once.
columns::RowList slots_of_keys(IndexedTable& table, const std::vector<columns::Batch>& batches) {
  columns::RowList slots;
  for (const columns::Batch& batch : batches) {
    const columns::Rows found = table.find_with_nulls(batch);
    slots.insert(slots.end(), found.begin(), found.end());
  }
  return table.rows().filled_among(slots);
}

}  // namespace

void TableMirror::catch_up() {
  if (!journal_) {
    std::vector<std::size_t> all(source_.fields().size());
    std::iota(all.begin(), all.end(), 0);
    journal_ = source_.start_journal(all);
  }
  std::vector<columns::Batch> lost;
  for (columns::Batch& changes : journal_->take()) {
    const std::span<const std::int64_t> weights = weights_of(changes);
    const columns::RowList retracted =
        columns::rows_where(changes.rows, [&](std::size_t row) { return weights[row] < 0; });
    columns::RowList gained;
    for (std::uint32_t row = 0; row < changes.rows; ++row) {
      if (weights[row] > 0) gained.insert(gained.end(), static_cast<std::size_t>(weights[row]), row);
    }
    changes.columns.pop_back();
    if (!gained.empty()) copy_.load(columns::gather(changes, gained));
    if (!retracted.empty()) lost.push_back(columns::keep_rows(std::move(changes), retracted));
  }
  if (lost.empty()) return;
  // A table finds rows only by key, so a key that has lost one is copied again.
  columns::RowList stale = slots_of_keys(copy_, lost);
  const std::size_t named = stale.size();
  copy_.revise(std::move(stale), named);
  for (columns::Batch& rows : source_.batches(slots_of_keys(source_, lost))) {
    copy_.propose(0, ir::Edit::Revise, std::move(rows));
  }
  copy_.commit();
}

void TableMirror::clear() {
  journal_.reset();
  copy_.clear();
}

}  // namespace cleave::state
