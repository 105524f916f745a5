#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "runtime/aggregates/pane_table.hpp"

namespace cleave::aggregates {

/// The open windows of every key. A pane that many windows cover is not merged into each: it goes into a few aligned
/// *blocks* of 4, 16, 64... windows, and a block goes into its four parts when the first of them is due. So a pane
/// costs the logarithm of the overlap.
class WindowTree {
 public:
  /// The last of the action's keys is the time; `keys` are the others. If the windows overlap, its phase
  /// is Final.
  WindowTree(const plan::Group& action, columns::Fields keys, std::int64_t every, std::int64_t size,
             std::size_t batch_rows, bool recoverable);

  /// Adds each row to so many windows, from the one with that start back.
  void add(const columns::Batch& batch, std::vector<std::int64_t> latest, std::vector<std::int64_t> counts);

  [[nodiscard]] bool has_below(std::int64_t bound) const;
  /// The earliest start of a window or a block.
  [[nodiscard]] std::int64_t first() const;
  /// As a PaneTable's, but it may give nothing, and only break up some blocks.
  std::vector<columns::Batch> take_below(std::int64_t bound);
  /// Of all its levels.
  [[nodiscard]] std::size_t groups() const;

  /// Shows the keys, start and accumulators of the blocks of each level. Those of level 0 are the windows.
  void save(state::Segments* out, const std::function<void(std::size_t level, columns::Batch)>& show);
  void restore(std::size_t level, const columns::Batch& batch);

 private:
  /// Adds each row to so many blocks of one level, from the one with that start back.
  void add_runs(std::size_t level, columns::Batch batch, std::vector<std::int64_t> starts,
                std::vector<std::int64_t> counts);
  [[nodiscard]] std::int64_t span_of(std::size_t level) const;

  std::int64_t every_;
  std::size_t time_column_;
  std::deque<PaneTable> levels_;
};

}  // namespace cleave::aggregates
