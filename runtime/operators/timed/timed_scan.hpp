#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "runtime/operators/operator.hpp"
#include "runtime/operators/routine_runner.hpp"
#include "runtime/operators/timed/timed_states.hpp"
#include "runtime/state/keyed_state.hpp"
#include "runtime/state/timers.hpp"

namespace cleave::operators {

/// What the scans with deadlines share: the keys, their states and timers, and the time that the input has reached.
///
/// The generated code itself starts a key again once its deadline has come. So a batch runs in one call, and the timers
/// are looked at only between calls.
class TimedScan : public Operator {
 public:
  void accept(std::size_t port, columns::Batch batch, Emitter& out) final;
  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& out) final;
  [[nodiscard]] bool busy() const final { return waiting_.rows != 0 || timers_.may_have_due(now_); }
  void resume(Emitter& out) final;

  [[nodiscard]] bool can_save() const final { return waiting_.rows == 0; }
  [[nodiscard]] std::optional<std::size_t> key_count() const final { return states_.size(); }
  void save(state::Saver& out) final { states_.save(out, 0); }
  [[nodiscard]] std::uint32_t state_version() const final { return 1; }
  void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) final;

 protected:
  /// The generated function makes the columns `made`, and each key keeps a row of those that are `repeated`.
  TimedScan(const plan::Compute& action, const Context& context, std::vector<ir::Field> made,
            std::vector<ir::Field> repeated);

  /// Emits what the function made of the input's rows, which have their keys in these slots, and sets their timers.
  virtual void deliver(const columns::Batch& input, columns::Rows slots, RoutineOutcome& outcome, Emitter& out) = 0;
  /// Lets about a batch of the keys that are due expire.
  virtual void expire(Emitter& out) = 0;
  /// No later row has an earlier time.
  virtual void reach(std::int64_t time, Emitter& out) = 0;

  /// Sets or cancels the timers of these slots, as their states say.
  void set_timers(columns::Rows slots);
  void erase(columns::Rows slots);

  const plan::Deadlines deadlines_;
  const std::size_t batch_rows_;
  RoutineRunner runner_;
  state::KeyedState<TimedStates> states_;
  state::Timers timers_;
  std::int64_t now_ = std::numeric_limits<std::int64_t>::min();

 private:
  /// A key without a deadline is forgotten once a watermark has passed one of its columns.
  struct WatermarkedKey {
    std::size_t column = 0;
    state::Timers values{};
  };

  /// `deliver` for an outcome that has skipped rows. A scan that emits expiries is given only the others.
  void deliver_unskipped(const columns::Batch& input, columns::Rows slots, RoutineOutcome& outcome, Emitter& out);
  void note_keys(const columns::Batch& batch, columns::Rows slots);

  std::vector<WatermarkedKey> watermarked_keys_;
  columns::Batch waiting_;
};

}  // namespace cleave::operators
