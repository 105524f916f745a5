#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/routine_runner.hpp"
#include "runtime/operators/timed/timed_scans.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {
namespace {

using columns::Batch;

/// Fewer operations than this do not pay for waking a thread.
constexpr std::size_t least_shared_work = 200'000;

class Compute final : public Operator {
 public:
  Compute(const plan::Compute& action, const Context& context)
      : has_state_(action.state.bytes != 0),
        runner_(action, context,
                {context.stage.fields.begin() + std::ssize(action.passed), context.stage.fields.end()}) {
    if (action.scans) states_.emplace(context.keys(0, action.keys), runner_.make_records());
  }

  void accept(std::size_t /*port*/, Batch batch, Emitter& out) override {
    waiting_ = std::move(batch);
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return waiting_.rows != 0; }

  void resume(Emitter& out) override { run(runner_.take_part(waiting_), out); }

  bool rewind() override { return !states_; }

  [[nodiscard]] std::optional<std::size_t> key_count() const override {
    return states_ ? std::optional(states_->size()) : std::nullopt;
  }

  void save(state::Saver& out) override {
    if (has_state_) states_.value().save(out, 0);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, Batch batch) override {
    const columns::Rows slots = states_.value().restore(batch);
    if (StateGuard* const guard = runner_.guard()) guard->note_restored(slots);
  }

 private:
  void run(const Batch& batch, Emitter& out) {
    if (states_) {
      const std::size_t known_keys = states_->size();
      const columns::Rows slots = states_->insert(batch);
      runner_.attach_states(slots, known_keys, states_->values(), states_->slot_end());
    }
    compiled::Threads& threads = runner_.threads();
    if (states_ || threads.lanes() == 1 || batch.rows * runner_.row_work() < least_shared_work) {
      deliver(runner_.run(batch), out);
      if (StateGuard* const guard = runner_.guard()) erase(guard->take_unstarted());
      return;
    }
    std::mutex mutex;
    std::map<std::size_t, RoutineOutcome> outcomes;
    threads.share(batch.rows, least_shared_work / 8 / runner_.row_work() + 1,
                  [&](std::size_t lane, std::size_t first, std::size_t end) {
                    RoutineOutcome outcome = runner_.run(columns::slice(batch, first, end - first), lane);
                    const std::scoped_lock lock(mutex);
                    outcomes.emplace(first, std::move(outcome));
                  });
    for (auto& [first, outcome] : outcomes) {
      if (!deliver(std::move(outcome), out)) break;
    }
  }

  void erase(const columns::RowList& slots) {
    if (!slots.empty()) states_.value().erase(slots);
  }

  /// False after a fault.
  bool deliver(RoutineOutcome outcome, Emitter& out) {
    runner_.report(outcome);
    if (outcome.rows.rows != 0) out.emit(std::move(outcome.rows));
    if (!outcome.fault) return true;
    waiting_ = {};
    out.fail(std::move(*outcome.fault));
    return false;
  }

  const bool has_state_;
  RoutineRunner runner_;
  std::optional<state::KeyedState<state::Records>> states_;  ///< Of a scan.
  Batch waiting_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Compute& action, const Context& context) {
  ensure(context.library != nullptr, "a stage computes, but no code is loaded");
  if (action.deadlines) {
    const auto make = action.deadlines->emits ? make_flagged_scan : make_silent_scan;
    return spilling(context, action.keys, [make, action, &context] { return make(action, context); });
  }
  return forgetting<Compute>(action, context, action.scans ? action.keys : 0);
}

}  // namespace cleave::operators
