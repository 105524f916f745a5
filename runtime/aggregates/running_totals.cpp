#include "runtime/aggregates/running_totals.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "runtime/columns/fields.hpp"

namespace cleave::aggregates {

RunningTotals::RunningTotals(const plan::Group& group, std::int64_t span, columns::Fields fields, bool recoverable)
    : merging_{group.keys, group.aggregates, plan::Phase::Final},
      spans_(span, span),
      fields_(fields.begin(), fields.end()),
      table_(fields.first(group.keys), Aggregates(merging_, recoverable, std::span(fields_).subspan(group.keys))) {}

columns::Batch RunningTotals::add(const columns::Batch& panes) {
  const std::size_t time_column = merging_.keys - 1;
  const std::span starts(panes.columns[time_column].as<const std::int64_t>(), panes.rows);
  const WindowGrid::Pane span = spans_.pane_at(starts[0]);
  forget_before(span.start);
  newest_ = std::max(newest_, span.start);

  columns::Batch taken = columns::slice(panes, 0, std::ranges::upper_bound(starts, span.last) - starts.begin());
  taken.columns[time_column] = columns::Column::make({Scalar::Time}, taken.rows);
  std::fill_n(taken.columns[time_column].as<std::int64_t>(), taken.rows, span.start);
  const Rows slots = table_.insert(taken);
  in_step_.resize(table_.slot_end());

  // A step adds as many panes at once as it can without meeting a key again.
  std::vector<columns::Batch> steps;
  for (std::size_t first = 0, end = 0; first < slots.size(); first = end) {
    while (end < slots.size() && std::exchange(in_step_[slots[end]], 1) == 0) ++end;
    const Rows step = slots.subspan(first, end - first);
    for (const std::uint32_t slot : step) in_step_[slot] = 0;
    table_.values().add(columns::slice(taken, first, step.size()), step);
    table_.values().emit(step, steps.emplace_back(columns::Batch{step.size()}).columns);
  }
  const columns::Batch results = columns::concatenate(steps);
  taken.columns.resize(merging_.keys);
  taken.columns.insert(taken.columns.end(), results.columns.begin(), results.columns.end());
  return taken;
}

void RunningTotals::forget_before(std::int64_t time) {
  if (table_.size() == 0 || spans_.pane_at(newest_).last >= time) return;
  table_.clear();
  in_step_.clear();
}

void RunningTotals::save(state::Saver& out) {
  table_.save_with_pieces(out, fields_, first_saved_kind, first_saved_kind + 1);
}

void RunningTotals::restore(std::uint8_t kind, const columns::Batch& batch) {
  for (const std::int64_t start : std::span(batch.columns.at(merging_.keys - 1).as<const std::int64_t>(), batch.rows)) {
    newest_ = std::max(newest_, start);
  }
  if (kind == first_saved_kind) {
    table_.restore(batch);
  } else {
    table_.values().restore_pieces(kind - first_saved_kind - 1, table_.insert(batch), batch.columns.at(merging_.keys));
  }
}

}  // namespace cleave::aggregates
