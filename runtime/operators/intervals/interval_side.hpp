#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/operators/operator.hpp"
#include "runtime/operators/side_pace.hpp"
#include "runtime/state/timelines.hpp"

namespace cleave::operators {

/// The stored rows of one input of an interval match, as the rows of the other input search them.
class IntervalSide {
 public:
  using Run = std::span<const state::Moment>;

  /// It keeps the columns that the stage emits.
  IntervalSide(const plan::IntervalMatch& match, const Context& context, std::size_t port);

  void add(columns::Batch batch);
  [[nodiscard]] const state::RowStore& rows() const { return stored_.rows(); }

  /// Starts on a batch of the other input, which `each_match` takes a row at a time until this side next changes.
  void search_for(const columns::Batch& other);

  /// Calls `use` with each of the few runs of stored rows that match a row of that batch. None is empty.
  template <class Use>
  void each_match(std::size_t row, Use use) {
    if (slots_[row] == state::absent || times_.is_null(row)) return;
    const Wide time = times_.as<const std::int64_t>()[row];
    const Wide first = time + lowest_;
    const Wide last = time + highest_;
    stored_[slots_[row]].each_run([&](Run run) {
      if (run.empty() || run.front().time > last || run.back().time < first) return;
      if (run.front().time < first) run = state::from_time(run, static_cast<std::int64_t>(first));
      if (run.back().time > last) run = run.first(count_up_to(run, static_cast<std::int64_t>(last)));
      if (!run.empty()) use(run);
    });
  }

  /// No row of the other input that is still to be matched has a time below this.
  void forget_for(std::int64_t time);
  /// The least time of a row of the other input that a row of this one can match, if that has this time or a later one.
  [[nodiscard]] std::int64_t earliest_partner(std::int64_t time) const { return clamped(Wide{time} - highest_); }
  /// The latest time of a row of this input that one of the other can match, if that has this time.
  [[nodiscard]] std::int64_t latest_for_partner(std::int64_t time) const { return clamped(Wide{time} + highest_); }

  void clear() { stored_.clear(); }
  [[nodiscard]] std::size_t stored_rows() const { return stored_.size(); }
  void save(state::Saver& out) { stored_.save(out, port_); }
  void restore(const columns::Batch& batch) { stored_.restore(batch); }

 private:
  using Wide = __int128_t;

  static std::int64_t clamped(Wide time);
  /// The run's last row must be later than that time.
  static std::size_t count_up_to(Run run, std::int64_t time);

  std::size_t port_;
  std::size_t keys_;
  /// A stored row matches if its time, less that of the other row, is from the one to the other.
  std::int64_t lowest_;
  std::int64_t highest_;
  state::Timelines stored_;
  columns::Rows slots_;
  columns::Column times_;
};

/// One side is ahead only if the interval does not explain its lead.
SidePace pace_for(const plan::IntervalMatch& match);

/// Whether a column of a port has the same values as the time that it is matched by.
bool is_matched_time(const plan::Port& port, const plan::IntervalMatch& match, std::size_t column);

/// A batch of the left input, as the stage emits it.
inline columns::Batch without_time(columns::Batch batch, std::size_t keys) {
  batch.columns.erase(batch.columns.begin() + static_cast<std::ptrdiff_t>(keys));
  return batch;
}

}  // namespace cleave::operators
