// `scan … until` without a flag. It emits what a plain scan would, and its timers only free the keys.

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/operators/timed/timed_scan.hpp"
#include "runtime/operators/timed/timed_scans.hpp"

namespace cleave::operators {
namespace {

class SilentScan final : public TimedScan {
 public:
  SilentScan(const plan::Compute& action, const Context& context)
      : TimedScan(action, context,
                  {context.stage.fields.begin() + std::ssize(action.passed), context.stage.fields.end()}, {}) {}

 private:
  void deliver(const columns::Batch& input, columns::Rows slots, RoutineOutcome& outcome, Emitter& out) override {
    if (outcome.rows.rows != 0) out.emit(std::move(outcome.rows));
    set_timers(slots);
    const columns::Column& times = input.columns[deadlines_.time];
    if (!times.is_null(input.rows - 1)) reach(times.as<const std::int64_t>()[input.rows - 1], out);
  }

  void expire(Emitter& /*out*/) override { erase(state::slots_of(timers_.take_due(now_))); }

  void reach(std::int64_t time, Emitter& out) override {
    now_ = std::max(now_, time);
    expire(out);
  }
};

}  // namespace

std::unique_ptr<Operator> make_silent_scan(const plan::Compute& action, const Context& context) {
  return std::make_unique<SilentScan>(action, context);
}

}  // namespace cleave::operators
