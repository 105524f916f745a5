#include "runtime/aggregates/sliding_values.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime/aggregates/value_list.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::aggregates {
namespace {

std::vector<ir::Field> pane_fields(const plan::Group& group, columns::Fields fields) {
  std::vector<ir::Field> pane{{fields[group.keys - 1].name, {columns::Scalar::Time}}};
  for (std::size_t index = 0; index < group.aggregates.size(); ++index) {
    if (!ir::keeps_every_value(group.aggregates[index].reducer)) continue;
    pane.push_back({fields[group.keys + index].name, {columns::Scalar::Str}});
  }
  return pane;
}

}  // namespace

SlidingValues::SlidingValues(const plan::Window& action, columns::Fields fields)
    : every_(action.every),
      size_(action.size),
      others_{action.group.keys, {}},
      panes_(fields.first(action.group.keys - 1), state::OrderedLists(pane_fields(action.group, fields))) {
  if (action.block_windows != 0) blocks_.emplace(every_, action.block_windows);
  std::size_t result_column = action.group.keys;
  std::size_t list_column = action.group.keys;
  for (const plan::Aggregate& aggregate : action.group.aggregates) {
    if (ir::keeps_every_value(aggregate.reducer)) {
      kept_.push_back({aggregate, ListLayout(aggregate), result_column, list_column});
    } else {
      others_.aggregates.push_back(aggregate);
      other_results_.push_back(fields[result_column]);
    }
    ++result_column;
    list_column += plan::partial_types(aggregate).size();
  }
}

columns::Batch SlidingValues::take_lists(columns::Batch panes) {
  std::vector<columns::Column> lists{panes.columns[others_.keys - 1]};
  for (const Kept& kept : kept_) lists.push_back(panes.columns[kept.list_column]);
  panes_.values().add(panes_.insert(panes), lists);
  for (const Kept& kept : kept_ | std::views::reverse) panes.columns.erase(panes.columns.begin() + kept.list_column);
  return panes;
}

void SlidingValues::count(std::uint32_t slot, std::int64_t from, std::int64_t to, std::int64_t change) {
  for (const auto& [start, lists] : panes_.values().range(slot, from, to)) {
    for (std::size_t index = 0; index < kept_.size(); ++index) {
      frames_[slot].values[index].count(kept_[index].layout, lists[index], change);
    }
  }
}

columns::Batch SlidingValues::complete(columns::Batch windows) {
  const columns::Rows slots = panes_.find(windows);
  panes_.touch(slots);
  frames_.resize(panes_.slot_end());
  const auto* const starts = windows.columns[others_.keys - 1].as<const std::int64_t>();
  columns::RowList by_start = columns::row_run(0, windows.rows);
  std::ranges::sort(by_start, {}, [&](std::size_t row) { return starts[row]; });

  std::vector<RankedResults> results;
  results.reserve(kept_.size());
  for (const Kept& kept : kept_) results.emplace_back(kept.aggregate, windows.rows);
  columns::RowList ended;
  for (const std::size_t row : by_start) {
    const std::uint32_t slot = slots[row];
    ensure(slot != state::absent && !panes_.values().empty(slot), "a window has a pane");
    Frame& frame = frames_[slot];
    frame.values.resize(kept_.size());
    count(slot, std::exchange(frame.end, starts[row] + size_), starts[row] + size_, 1);
    for (std::size_t index = 0; index < kept_.size(); ++index) results[index].set(row, frame.values[index]);
    const bool is_last = blocks_ && blocks_->ends_block(starts[row]);
    if (!is_last) count(slot, std::numeric_limits<std::int64_t>::min(), starts[row] + every_, -1);
    panes_.values().erase_below(slot, starts[row] + (is_last ? size_ : every_));
    if (!panes_.values().empty(slot)) continue;
    frame = {};
    ended.push_back(slot);
  }
  panes_.erase(ended);

  for (std::size_t index = 0; index < kept_.size(); ++index) {
    windows.columns.insert(windows.columns.begin() + kept_[index].result_column, results[index].finish());
  }
  return windows;
}

}  // namespace cleave::aggregates
