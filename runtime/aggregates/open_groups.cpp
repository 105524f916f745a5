#include "runtime/aggregates/open_groups.hpp"

#include <utility>

#include "runtime/columns/fields.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::aggregates {

OpenGroups::OpenGroups(const plan::Group& action, columns::Fields results)
    : current_(action, true, results),
      spare_(action, true, results),
      batch_groups_(columns::rows_per_batch(fields())) {}

void OpenGroups::clear() {
  current_.clear();
  groups_.clear();
  slots_.clear();
  compacted_bytes_ = 0;
}

void OpenGroups::add(const columns::Batch& batch, columns::Rows slots, Form form) {
  current_.add(batch, open(slots), form);
}

void OpenGroups::emit(columns::Rows slots, std::vector<columns::Column>& out) const {
  const columns::RowList groups = columns::pick(groups_, slots);
  current_.emit(columns::Rows(groups), out);
}

void OpenGroups::erase(columns::Rows slots) {
  constexpr std::size_t least_waste = std::size_t{1} << 16;
  for (const std::uint32_t slot : slots) slots_[std::exchange(groups_[slot], state::absent)] = state::absent;
  if (bytes() > 2 * compacted_bytes_ + least_waste) compact();
}

void OpenGroups::save(columns::Rows slots, const state::ValueSink& sink) const {
  const columns::RowList groups = columns::pick(groups_, slots);
  std::vector<columns::Column> partials;
  current_.emit(columns::Rows(groups), partials, Form::Accumulators);
  sink(slots, std::move(partials));
}

columns::RowList OpenGroups::open(columns::Rows slots) {
  columns::RowList groups(slots.size());
  for (std::size_t row = 0; row < slots.size(); ++row) {
    std::uint32_t& group = groups_[slots[row]];
    if (group == state::absent) {
      group = static_cast<std::uint32_t>(slots_.size());
      slots_.push_back(slots[row]);
    }
    groups[row] = group;
  }
  current_.grow_to(slots_.size());
  return groups;
}

void OpenGroups::compact() {
  const columns::RowList kept = state::found_rows(slots_);
  columns::keep_indices(slots_, kept);
  for (std::uint32_t group = 0; group < slots_.size(); ++group) groups_[slots_[group]] = group;
  spare_.grow_to(kept.size());
  columns::in_runs(kept.size(), batch_groups_, [&](std::size_t first, std::size_t count) {
    std::vector<columns::Column> partials;
    current_.emit(columns::Rows(kept).subspan(first, count), partials, Form::Accumulators);
    spare_.restore(columns::row_run(first, count), partials);
  });
  std::swap(current_, spare_);
  spare_.clear();
  compacted_bytes_ = bytes();
}

}  // namespace cleave::aggregates
