#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/aggregates/ranked_values.hpp"
#include "runtime/aggregates/value_list.hpp"
#include "runtime/aggregates/window_blocks.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/state/ordered_lists.hpp"

namespace cleave::aggregates {

/// The aggregates that need every value of a window, where windows overlap so much that each cannot have a copy. A
/// pane's values enter their key's RankedValues once and leave them once.
class SlidingValues {
 public:
  /// The last of the group's keys is the time. `fields` are those of a window: the keys, and then the results.
  SlidingValues(const plan::Window& action, columns::Fields fields);

  /// The action's group without the aggregates that this class keeps, and the results of those others.
  [[nodiscard]] const plan::Group& other_aggregates() const { return others_; }
  [[nodiscard]] columns::Fields other_results() const { return other_results_; }

  /// Of panes with all their accumulators: keeps the value lists, and gives the batch without them.
  columns::Batch take_lists(columns::Batch panes);
  /// Adds its results to windows that have those of the other aggregates. The panes of these windows are all there,
  /// and the windows of earlier calls start before them.
  columns::Batch complete(columns::Batch windows);

  /// Saves the keys, start and value lists of every pane.
  void save(state::Saver& out, std::uint8_t kind) { panes_.save(out, 0, kind); }
  void restore(const columns::Batch& panes) { panes_.restore(panes); }

 private:
  /// The values of a key's panes that start below `end`. Its next window counts them anew if it is restored.
  struct Frame {
    std::int64_t end = std::numeric_limits<std::int64_t>::min();
    std::vector<RankedValues> values;  ///< One for each kept aggregate.
  };
  struct Kept {
    plan::Aggregate aggregate;
    ListLayout layout;
    std::size_t result_column;
    std::size_t list_column;
  };

  /// Adds or removes the values of the key's panes that start in this range.
  void count(std::uint32_t slot, std::int64_t from, std::int64_t to, std::int64_t change);

  std::int64_t every_;
  std::int64_t size_;
  std::optional<WindowBlocks> blocks_;
  plan::Group others_;
  std::vector<ir::Field> other_results_;
  std::vector<Kept> kept_;
  state::KeyedState<state::OrderedLists> panes_;  ///< The start of each, and a value list for each kept aggregate.
  std::vector<Frame> frames_;                     ///< By slot.
};

}  // namespace cleave::aggregates
