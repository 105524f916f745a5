#include "runtime/aggregates/window_tree.hpp"

#include <algorithm>
#include "runtime/columns/selection.hpp"

namespace cleave::aggregates {
namespace {

constexpr int part_bits = 2;
constexpr std::int64_t parts_of_a_block = 1 << part_bits;
/// A level pays for itself if a pane would otherwise go into so many blocks of the one below.
constexpr std::int64_t longest_run = 4 * parts_of_a_block;

}  // namespace

WindowTree::WindowTree(const plan::Group& action, columns::Fields keys, std::int64_t every, std::int64_t size,
                       std::size_t batch_rows, bool recoverable)
    : every_(every), time_column_(keys.size()) {
  levels_.emplace_back(action, keys, batch_rows, recoverable);
  for (std::int64_t run = size / every; run >= longest_run; run /= parts_of_a_block) {
    levels_.emplace_back(plan::Group{action.keys, action.aggregates, plan::Phase::Partial}, keys, batch_rows,
                         recoverable);
  }
}

std::int64_t WindowTree::span_of(std::size_t level) const { return every_ << (part_bits * level); }

/// Each level takes the two ends of a row's run that fill no block of the next.
void WindowTree::add(const columns::Batch& batch, std::vector<std::int64_t> latest, std::vector<std::int64_t> counts) {
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
    const std::int64_t span = span_of(level);
    std::vector<std::int64_t> late_starts = latest;
    std::vector<std::int64_t> late_counts(batch.rows);
    std::vector<std::int64_t> early_starts(batch.rows);
    std::vector<std::int64_t> early_counts(batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      late_counts[row] = std::min(counts[row], (latest[row] / span + 1) & (parts_of_a_block - 1));
      const std::int64_t rest = counts[row] - late_counts[row];
      early_counts[row] = rest % parts_of_a_block;
      // Only the start of a block that is there is sure to be a time.
      if (early_counts[row] != 0) early_starts[row] = latest[row] - (counts[row] - early_counts[row]) * span;
      counts[row] = rest / parts_of_a_block;
      if (counts[row] != 0) latest[row] -= (late_counts[row] + parts_of_a_block - 1) * span;
    }
    add_runs(level, batch, std::move(late_starts), std::move(late_counts));
    add_runs(level, batch, std::move(early_starts), std::move(early_counts));
  }
  add_runs(levels_.size() - 1, batch, std::move(latest), std::move(counts));
}

void WindowTree::add_runs(std::size_t level, columns::Batch batch, std::vector<std::int64_t> starts,
                          std::vector<std::int64_t> counts) {
  for (std::int64_t step = 0;; step = span_of(level)) {
    const columns::RowList more = columns::rows_where(batch.rows, [&](std::size_t row) { return counts[row]-- != 0; });
    if (more.empty()) return;
    if (more.size() != batch.rows) {
      columns::keep_indices(starts, more);
      columns::keep_indices(counts, more);
      batch = columns::keep_rows(std::move(batch), more);
    }
    for (std::int64_t& start : starts) start -= step;
    levels_[level].add(batch, starts, level == 0 ? Form::OfPhase : Form::Accumulators);
  }
}

bool WindowTree::has_below(std::int64_t bound) const {
  return std::ranges::any_of(levels_, [&](const PaneTable& level) { return level.has_below(bound); });
}

std::int64_t WindowTree::first() const {
  std::int64_t first = INT64_MAX;
  for (const PaneTable& level : levels_) {
    if (level.has_below(first)) first = level.first();
  }
  return first;
}

/// Works on the lowest level that has something before every block above it, so that few windows are held at once.
std::vector<columns::Batch> WindowTree::take_below(std::int64_t bound) {
  std::size_t level = levels_.size();
  std::int64_t limit = bound;
  for (std::size_t above = levels_.size(); above-- != 0;) {
    if (!levels_[above].has_below(bound)) continue;
    level = above;
    limit = std::exchange(bound, levels_[above].first());
  }
  std::vector<columns::Batch> taken = levels_.at(level).take_below(limit);
  if (level == 0) return taken;
  for (columns::Batch& blocks : taken) {
    const std::span starts(blocks.columns[time_column_].as<const std::int64_t>(), blocks.rows);
    std::vector<std::int64_t> latest(starts.begin(), starts.end());
    for (std::int64_t& start : latest) start += (parts_of_a_block - 1) * span_of(level - 1);
    std::vector<std::int64_t> counts(blocks.rows, parts_of_a_block);
    add_runs(level - 1, std::move(blocks), std::move(latest), std::move(counts));
  }
  return {};
}

std::size_t WindowTree::groups() const {
  std::size_t groups = 0;
  for (const PaneTable& level : levels_) groups += level.groups();
  return groups;
}

void WindowTree::save(state::Segments* out, const std::function<void(std::size_t, columns::Batch)>& show) {
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    levels_[level].save(out, [&](columns::Batch batch) { show(level, std::move(batch)); });
  }
}

void WindowTree::restore(std::size_t level, const columns::Batch& batch) {
  levels_.at(level).add(batch, {batch.columns.at(time_column_).as<const std::int64_t>(), batch.rows},
                        Form::Accumulators);
}

}  // namespace cleave::aggregates
