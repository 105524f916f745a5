// `scan … until … as`, which emits each key's last row again when the key expires.

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/operators/timed/positions.hpp"
#include "runtime/operators/timed/timed_scan.hpp"
#include "runtime/operators/timed/timed_scans.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::operators {
namespace {

using columns::Batch;
using columns::Column;
using state::absent;

/// The columns of the stage but for its last two, the time and the flag.
std::vector<ir::Field> repeated_fields(const plan::Stage& stage) {
  return {stage.fields.begin(), stage.fields.end() - 2};
}

std::vector<ir::Field> made_with_deadline(const plan::Compute& action, const plan::Stage& stage) {
  std::vector<ir::Field> made(stage.fields.begin() + std::ssize(action.passed), stage.fields.end() - 2);
  made.push_back(action.state.columns.back().field);
  return made;
}

/// Appends the stage's last two columns.
void append_time_and_flag(Batch& rows, Column times, bool flag) {
  rows.columns.push_back(std::move(times));
  rows.columns.push_back(Column::make({columns::Scalar::Bool}, rows.rows));
  std::fill_n(rows.columns.back().as<std::uint8_t>(), rows.rows, flag ? 1 : 0);
}

class FlaggedScan final : public TimedScan {
 public:
  FlaggedScan(const plan::Compute& action, const Context& context)
      : TimedScan(action, context, made_with_deadline(action, context.stage), repeated_fields(context.stage)),
        positioned_(context.stage.positioned) {}

  void frontier(const std::string& bytes, Emitter& out) override {
    std::int64_t time = 0;
    if (__builtin_add_overflow(columns::leading_position(bytes), deadlines_.offset, &time)) time = latest;
    promise(time, bytes, out);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t column) override {
    return column == deadlines_.time ? timers_.next_look() : std::nullopt;
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override { now_ = latest; }

 private:
  static constexpr std::int64_t latest = std::numeric_limits<std::int64_t>::max();

  /// Keys that expire later than their last rows.
  struct Expiries {
    std::vector<std::int64_t> times{};
    columns::RowList slots{};
    columns::RowList rows{};  ///< The last row of each in the batch at hand, or `absent` if it is stored.

    void add(std::int64_t time, std::uint32_t slot, std::uint32_t row) {
      times.push_back(time);
      slots.push_back(slot);
      rows.push_back(row);
    }
  };

  void deliver(const Batch& input, columns::Rows slots, RoutineOutcome& outcome, Emitter& out) override {
    Batch& made = outcome.rows;
    const Column& times = input.columns[deadlines_.time];
    newest_rows_.resize(states_.slot_end(), absent);
    Expiries expiries;
    columns::RowList at_once;
    if (made.rows != 0) {
      follow_rows(slots.first(made.rows), times, made.columns.back(), expiries, at_once);
      made.columns.pop_back();
    }
    // The time of a faulty row has come, too.
    const std::int64_t time = times.as<const std::int64_t>()[outcome.fault ? made.rows : made.rows - 1];
    columns::RowList ended;
    for (const auto [deadline, slot] : timers_.take_due(time)) {
      expiries.add(deadline, slot, std::exchange(newest_rows_[slot], absent));
      ended.push_back(slot);
    }
    for (const std::uint32_t row : at_once) {
      if (newest_rows_[slots[row]] != row) continue;
      newest_rows_[slots[row]] = absent;
      ended.push_back(slots[row]);
    }

    std::vector<Batch> runs;
    if (!expiries.slots.empty()) runs.push_back(repeat_rows(expiries, made));
    keep_newest_rows(slots.first(made.rows), made);
    erase(ended);
    made.position = input.position;
    if (!at_once.empty()) runs.push_back(stamp(columns::gather(made, at_once), columns::gather(times, at_once), true));
    if (made.rows != 0 && !deadlines_.only_expiries) runs.push_back(stamp(std::move(made), times, false));
    emit_merged(std::move(runs), out);
    if (outcome.fault) return out.advance(timed_frontier(time, outcome.fault->position));
    frontier(columns::frontier_after(input), out);
  }

  /// Moves each key's timer from row to row. Finds the keys that had expired when their next row came, and the rows
  /// whose keys expire `at_once`.
  void follow_rows(columns::Rows slots, const Column& times, const Column& deadlines, Expiries& expiries,
                   columns::RowList& at_once) {
    const auto* const time_of = times.as<const std::int64_t>();
    const auto* const deadline_of = deadlines.as<const std::int64_t>();
    const std::uint8_t* const is_never = deadlines.nulls();
    for (std::uint32_t row = 0; row < slots.size(); ++row) {
      const std::uint32_t slot = slots[row];
      if (timers_.is_due(slot, time_of[row])) expiries.add(timers_.deadline(slot), slot, newest_rows_[slot]);
      newest_rows_[slot] = row;
      if (is_never[row] == 0 && deadline_of[row] > time_of[row]) {
        timers_.set(slot, deadline_of[row]);
        continue;
      }
      timers_.cancel(slot);
      if (is_never[row] == 0) at_once.push_back(row);
    }
  }

  /// Only a key's last row of a batch is copied, and only if the key outlasts the batch.
  void keep_newest_rows(columns::Rows slots, const Batch& made) {
    const columns::RowList rows =
        columns::rows_where(slots.size(), [&](std::uint32_t row) { return newest_rows_[slots[row]] == row; });
    if (rows.empty()) return;
    const columns::RowList kept = columns::pick(slots, rows);
    states_.values().last_rows().write(kept, made.columns, rows);
    for (const std::uint32_t slot : kept) newest_rows_[slot] = absent;
  }

  /// The rows of the expiries, in order.
  Batch repeat_rows(Expiries& expiries, const Batch& made) {
    const std::size_t count = expiries.slots.size();
    const Column times{{columns::Scalar::Time}, columns::borrow(expiries.times.data()), {}, {}};
    const columns::EncodedRows positions =
        positioned_ ? expiry_positions(times, states_.keys(expiries.slots)) : columns::EncodedRows();
    const columns::RowList order = positioned_ ? state::radix_sort(positions, count) : columns::row_run(0, count);
    Batch rows = read_last_rows(columns::pick(expiries.slots, order), columns::pick(expiries.rows, order), made);
    append_time_and_flag(rows, columns::gather(times, order), true);
    if (positioned_) rows.position = state::keys_as_positions(positions, order);
    return rows;
  }

  /// Each is that one of the `rows` of `made`, or else is stored in its slot.
  Batch read_last_rows(columns::Rows slots, columns::Rows rows, const Batch& made) {
    const columns::RowList fresh = state::found_rows(rows);
    if (fresh.empty()) return {slots.size(), states_.values().last_rows().read(slots)};
    const columns::RowList stored =
        columns::rows_where(rows.size(), [&](std::size_t at) { return rows[at] == absent; });
    const std::array parts{columns::gather(Batch{made.rows, made.columns}, columns::pick(rows, fresh)),
                           Batch{stored.size(), states_.values().last_rows().read(columns::pick(slots, stored))}};
    if (stored.empty()) return parts[0];
    columns::RowList places(rows.size());
    std::uint32_t place = 0;
    for (const std::uint32_t at : fresh) places[at] = place++;
    for (const std::uint32_t at : stored) places[at] = place++;
    return columns::gather(columns::concatenate(parts), places);
  }

  /// Makes rows of the stage out of the function's, which have their positions in the input.
  [[nodiscard]] Batch stamp(Batch rows, const Column& times, bool flag) const {
    rows.position = positioned_ ? std::optional(row_positions(times, rows, flag)) : std::nullopt;
    append_time_and_flag(rows, times, flag);
    return rows;
  }

  void emit_merged(std::vector<Batch> runs, Emitter& out) const {
    if (positioned_ && runs.size() > 1) {
      std::vector<std::vector<Batch>> apart;
      for (Batch& run : std::exchange(runs, {})) apart.push_back({std::move(run)});
      columns::merge_runs(std::move(apart), runs);
    }
    for (const Batch& run : runs) {
      columns::in_runs(run.rows, 2 * batch_rows_,
                       [&](std::size_t first, std::size_t count) { out.emit(columns::slice(run, first, count)); });
    }
  }

  void expire(Emitter& out) override {
    Expiries expiries;
    for (const auto [deadline, slot] : timers_.take_due(now_, batch_rows_)) expiries.add(deadline, slot, absent);
    if (!expiries.slots.empty()) {
      emit_merged({repeat_rows(expiries, {})}, out);
      erase(expiries.slots);
      out.advance(timed_frontier(expiries.times.back()));
    }
    settle(out);
  }

  void reach(std::int64_t time, Emitter& out) override { promise(time, {}, out); }

  /// No later row has an earlier time, nor that time and a position below the frontier.
  void promise(std::int64_t time, const std::string& input_frontier, Emitter& out) {
    now_ = std::max(now_, time);
    promised_ = std::max(promised_, timed_frontier(time, input_frontier));
    settle(out);
  }

  void settle(Emitter& out) {
    if (!timers_.may_have_due(now_)) out.advance(promised_);
  }

  const bool positioned_;
  columns::RowList newest_rows_;  ///< By slot: its last row so far of the batch at hand, or `absent`.
  std::string promised_;          ///< The frontier, once the keys that are due have expired.
};

}  // namespace

std::unique_ptr<Operator> make_flagged_scan(const plan::Compute& action, const Context& context) {
  return std::make_unique<FlaggedScan>(action, context);
}

}  // namespace cleave::operators
