#pragma once

#include <cstdint>
#include <vector>

#include "runtime/aggregates/group_table.hpp"
#include "runtime/aggregates/window_grid.hpp"

namespace cleave::aggregates {

/// Each key's aggregates since the start of the current span. Panes are added in order of time, and each gives a
/// result. After a restore it may hold several spans, since the shards that saved them were not in step.
class RunningTotals {
 public:
  /// The last of the group's keys is the time. `fields` are the keys, the span's start, and then the results.
  RunningTotals(const plan::Group& group, std::int64_t span, columns::Fields fields, bool recoverable);
  RunningTotals(const RunningTotals&) = delete;
  RunningTotals& operator=(const RunningTotals&) = delete;

  /// Takes keys, pane starts and accumulators, which ascend by start. Adds the leading ones that are in one span, and
  /// gives their rows of `fields`.
  columns::Batch add(const columns::Batch& panes);
  /// No later pane starts below this.
  void forget_before(std::int64_t time);
  [[nodiscard]] std::size_t size() const { return table_.size(); }

  /// Its tables have this kind and the higher ones.
  static constexpr std::uint8_t first_saved_kind = 2;
  void save(state::Saver& out);
  void restore(std::uint8_t kind, const columns::Batch& batch);

 private:
  plan::Group merging_;
  WindowGrid spans_;
  std::vector<ir::Field> fields_;
  GroupTable table_;                   ///< By the keys and the span's start.
  std::int64_t newest_ = first_time;   ///< The start of the last span that it holds.
  std::vector<std::uint8_t> in_step_;  ///< By slot: whether a pane that is being added has it.
};

}  // namespace cleave::aggregates
