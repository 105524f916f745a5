#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "planner/plan/skipping.hpp"
#include "runtime/operators/skipping/failed_rows.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/operators/unsettled_rows.hpp"
#include "runtime/worker/checkpoints/operator_saver.hpp"
#include "runtime/worker/deferral.hpp"
#include "runtime/worker/due_times.hpp"
#include "runtime/worker/hot_keys/borrowed_answers.hpp"
#include "runtime/worker/hot_keys/lender.hpp"
#include "runtime/worker/key_sketch.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

std::vector<bool> unread_columns(const plan::Plan& plan, plan::StageId id) {
  std::vector<bool> unread(plan.stages[id].fields.size(), true);
  for (const plan::Stage& reader : plan.stages) {
    for (const plan::Port& port : reader.inputs) {
      if (port.stage != id) continue;
      for (const std::size_t column : port.columns) unread.at(column) = false;
    }
  }
  return unread;
}

/// Runs an operator, and handles its frontiers, watermarks, endings and failures.
class OperatorTask final : public Task, private operators::Emitter {
 public:
  OperatorTask(Shard& shard, plan::StageId id, OperatorFactory factory)
      : Task(shard, id),
        factory_(std::move(factory)),
        context_{stage_,
                 {},
                 shard.worker_id,
                 shard.shards(),
                 shard.bindings.batch_rows.value_or(columns::batch_rows),
                 &shard.library,
                 shard.counters,
                 shard.bindings.threads,
                 shard.plan.recoverable && !stage_.loop,
                 shard.generation,
                 shard.budget.get(),
                 may_defer(shard.plan, id, shard.bindings.is_live())},
        open_(stage_.inputs.size()) {
    for (const plan::Port& port : stage_.inputs) context_.inputs.push_back(shard.plan.fields(port));
    if (shard.bindings.skip_failures && plan::can_skip(shard.plan, id)) {
      const bool lists_all = !shard.bindings.rejects.empty() || plan::is_before_limit(shard.plan, id);
      context_.failed_rows =
          &failed_rows_.emplace(lists_all ? operators::FailedRows::all : 1, !shard.bindings.rejects.empty());
    }
    if (stage_.kept_port) context_.unread = unread_columns(shard.plan, id);
    if (stage_.kept_in) shard.loops[*stage_.kept_in].keepers.push_back(this);
    if (shard.bindings.census && CombinerCensus::suits(shard.plan, id)) census_.emplace(shard.plan, id);
    make_anew();
  }

  void tally() override {
    if (census_) counters_.hot_keys = census_->hottest();
    if (operator_) {
      counters_.state_keys = operator_->key_count();
    } else if (counters_.state_keys) {
      counters_.state_keys = 0;
    }
  }

  void tell_waits(DueTimes& times) override {
    if (ended() || !operator_ || operator_->busy()) return;
    for (std::size_t port = 0; port < stage_.inputs.size(); ++port) {
      for (const std::size_t column : stage_.inputs[port].watermarks) {
        if (const auto watermark = operator_->awaited(port, column)) times.await(id_, port, column, *watermark);
      }
    }
  }

  void restart() override {
    Task::restart();
    open_ = stage_.inputs.size();
    if (!operator_) make_anew();
  }

  void release() override { make_anew(); }

  [[nodiscard]] bool done() const override { return ended() && open_ == 0; }

  [[nodiscard]] bool can_save() const override {
    return Task::can_save() && !has_borrowed_work() && (!operator_ || operator_->can_save());
  }

  void save(Snapshot& snapshot) override {
    Task::save(snapshot);
    if (!operator_ || (is_in_loop() && !has_only_copy_of_pinned_rows())) return;
    OperatorSaver saver(snapshot, id_, operator_->state_version(), feeds_copy(),
                        [&](const columns::Batch& batch) { save_unemitted(snapshot, batch); });
    operator_->save(saver);
  }

  void restore(const Label& label, columns::Batch batch) override {
    if (label.holder == Holder::Queue) return Task::restore(label, std::move(batch));
    check_state_version(label, operator_->state_version());
    flows_.restore(label.port, label.kind, batch);
    operator_->restore(label.port, label.kind, std::move(batch));
  }

 private:
  [[nodiscard]] bool has_only_copy_of_pinned_rows() const {
    if (!stage_.kept_port || shard_.plan.is_by_changes(stage_)) return false;
    const auto* const pin = std::get_if<plan::Pin>(&shard_.plan.stages[stage_.inputs[*stage_.kept_port].stage].action);
    return pin == nullptr || !pin->replayed;
  }

  void make_anew() {
    open_account();
    operator_ = factory_(context_);
  }

  bool step() override {
    if (lender_.step(ended() ? nullptr : operator_.get(), shard_.mailbox)) return true;
    if (ended()) return discard();
    const bool worked = step_operator();
    if (failed_rows_ && !failed_rows_->empty()) report_failed_rows();
    // One that has failed must not be asked to spill.
    if (has_failed_ && context_.may_defer) operator_.reset();
    return worked;
  }

  void report_failed_rows() {
    message::Skipped skipped{id_, failed_rows_->take_listed(), failed_rows_->take_unlisted()};
    // Every shard has met the rows of a replicated stream.
    if (stage_.inputs[0].route == plan::Route::Replicate && shard_.worker_id.shard != 0) return;
    shard_.mailbox.send(shard_.layout.launcher(), std::move(skipped));
  }

  bool step_operator() {
    if (abandon_at_ && (abandon_at_->empty() || frontier() > *abandon_at_)) {
      push_ending(Ending::Cut);
      if (!operator_->can_save()) operator_.reset();
      return true;
    }
    if (!all_defer_ && operator_->defers() && operators::defers_in_step(stage_)) have_all_defer();
    if (has_borrowed_work()) {
      if (!has_room()) return false;
      borrowed_->resume(*this);
      return true;
    }
    if (operator_->busy()) {
      if (is_held() && operator_->can_save() && !lags()) return flush_operator();
      if (awaits_coordinator_ || !has_room() || has_outlasted_hold()) return false;
      operator_->resume(*this);
      return true;
    }
    if (cut_awaits_rows_ && !has_unsettled_rows()) {
      push_frontier(std::exchange(withheld_frontier_, {}));
      push_ending(Ending::Cut);
      return true;
    }
    if (operator_->unsettled() != nullptr && !operator_->defers()) pass_frontier(*operator_->unsettled());
    if (!withholds_rows_ && !operator_->defers()) forward_watermarks();
    if (open_ == 0) {
      push_frontier(std::exchange(withheld_frontier_, {}));
      push_ending(cut_ ? Ending::Cut : Ending::Whole);
      if (context_.recoverable && operator_->saves_after_end()) return true;
      if (cut_ || !stage_.kept_in || !operator_->rewind()) operator_.reset();
      return true;
    }
    for (std::size_t port = stage_.inputs.size(); port-- > 0;) {
      if (!can_take(port) || (operator_->can_wait(port) && !std::exchange(is_idle_, false))) continue;
      std::visit([&](auto taken) { take(port, std::move(taken)); }, pop(port));
      return true;
    }
    return flush_operator();
  }

  [[nodiscard]] bool has_unsettled_rows() const {
    return operator_->unsettled() != nullptr && !operator_->unsettled()->empty();
  }

  /// Passes on the first port's frontier as far as the rows that still wait allow.
  void pass_frontier(const operators::UnsettledRows& waiting) {
    if (waiting.empty()) return push_frontier(std::exchange(withheld_frontier_, {}));
    if (std::optional<std::string> first = waiting.first_position()) push_frontier(std::move(*first));
  }

  bool can_take(std::size_t port) {
    const Item* const item = peek(port);
    if (item == nullptr || !operator_->wants(port)) return false;
    return !std::holds_alternative<columns::Batch>(*item) || operator_->defers() || has_room();
  }

  /// The worker has little else to do, so a port that can wait has its turn.
  bool flush() override {
    if (ended() || !operator_ || is_idle_ || operator_->busy()) return false;
    for (std::size_t port = 0; port < stage_.inputs.size(); ++port) {
      is_idle_ = is_idle_ || (operator_->can_wait(port) && can_take(port));
    }
    if (is_idle_) wake();
    return is_idle_;
  }

  /// A merge of its rows, or of those that its watermarks release, now waits for the end of its input. That would never
  /// come if other shards waited for the merge.
  void have_all_defer() {
    all_defer_ = true;
    const plan::Location& location = shard_.plan.locations[stage_.location];
    shard_.mailbox.broadcast(shard_.layout.first(stage_.location), location.members * location.shards,
                             message::Defer{id_});
  }

  /// Whether a checkpoint has waited too long for the end of a batch, and must be passed over. In a job that a `take`
  /// ends, the batch may be endless while the rows that would end the job are held. The next checkpoint waits longer.
  bool has_outlasted_hold() {
    if (!is_held()) {
      if (std::exchange(held_steps_, 0) >= patience_) patience_ *= 2;
      return false;
    }
    const auto is_limit = [](const plan::Stage& stage) { return std::holds_alternative<plan::Limit>(stage.action); };
    return ++held_steps_ > patience_ && std::ranges::any_of(shard_.plan.stages, is_limit);
  }

  [[nodiscard]] bool has_borrowed_work() const { return borrowed_ && borrowed_->busy() && !ended(); }

  [[nodiscard]] bool lags() const { return shard_.leads.contains(id_) && frontier() < shard_.leads.at(id_); }

  bool flush_operator() { return is_held() && has_room() && operator_->flush(*this); }

  void take(std::size_t port, columns::Batch batch) {
    if (census_) census_->observe(batch);
    flows_.accept(port, batch);
    if (borrowed_ && port == 0) return borrowed_->accept(*operator_, std::move(batch), *this);
    operator_->accept(port, std::move(batch), *this);
  }

  void take(std::size_t port, Frontier frontier) {
    // Rows that are kept come out later, and in every round.
    if (port != 0 || stage_.kept_port == 0) return;
    if (stage_.origin == id_) return operator_->frontier(frontier.bytes, *this);
    if (operator_->defers() || operator_->unsettled() != nullptr) {
      withheld_frontier_ = std::move(frontier.bytes);
    } else {
      push_frontier(std::move(frontier.bytes));
    }
  }

  void take(std::size_t port, Watermark watermark) {
    if (take_watermark(port, watermark)) operator_->watermark(port, watermark.column, watermark.time, *this);
  }

  void take(std::size_t port, Ending ending) {
    --open_;
    // The rows that wait come before the failure, and one of them may fail too.
    if (port == 0 && ending == Ending::Cut && has_unsettled_rows() && !operator_->defers()) {
      cut_awaits_rows_ = true;
      return;
    }
    cut_ |= ending == Ending::Cut;
    if (operator_->defers()) return ending == Ending::Cut ? operator_->cut(port) : operator_->finish(port, *this);
    if (!cut_) {
      operator_->finish(port, *this);
      if (open_ == 0) return;
      // No more frontiers will come, and the other port need never end.
      if (port == 0 && operator_->unsettled() != nullptr) withheld_frontier_.assign(past_all_positions, '\xFF');
      for (const std::size_t column : stage_.inputs[port].watermarks) {
        take_watermark(port, {column, std::numeric_limits<std::int64_t>::max()});
      }
    } else if (!stage_.interleaves) {
      push_ending(Ending::Cut);
    }
  }

  /// An operator that has ended early still takes all its input, so that nothing upstream waits for it.
  bool discard() {
    bool any = false;
    for (std::size_t port = 0; port < stage_.inputs.size(); ++port) {
      for (; peek(port) != nullptr; any = true) open_ -= std::holds_alternative<Ending>(pop(port)) ? 1 : 0;
    }
    return any;
  }

  [[nodiscard]] bool wants(std::size_t port) const override { return ended() || operator_->wants(port); }

  void abandon(const std::string& position) override {
    if (!abandon_at_ || position < *abandon_at_) abandon_at_ = position;
    wake();
  }

  void receive(Message&& message) override {
    if (auto* question = std::get_if<message::HotKeyQuestion>(&message.envelope)) {
      return lender_.receive(message.from, std::move(*question));
    }
    if (auto* answer = std::get_if<message::HotKeyAnswer>(&message.envelope); answer != nullptr && borrowed_) {
      return borrowed_->receive(std::move(*answer));
    }
    if (std::holds_alternative<message::Defer>(message.envelope)) {
      all_defer_ = true;
      if (!stage_.watermarks.empty()) free_other_branches();
      if (operator_ && !ended() && open_ != 0) operator_->defer();
      return;
    }
    if (!std::holds_alternative<message::RangeBatch>(message.envelope)) return Task::receive(std::move(message));
    awaits_coordinator_ = false;
  }

  void emit(columns::Batch batch) override {
    if (paced_) {
      shard_.mailbox.send(shard_.layout.launcher(), message::RangeBatch{id_, batch.rows});
      awaits_coordinator_ = true;
    }
    push(std::move(batch));
  }

  void advance(std::string frontier) override { push_frontier(std::move(frontier)); }

  void fail(operators::RowFault fault) override {
    // The rows before it on other shards may hold an earlier failure, so merges downstream must get that far. An
    // operator that makes a new order has said how far that is.
    if (!ir::is_from_right(fault.fault) && stage_.origin != id_) push_frontier(fault.position);
    shard_.mailbox.send(shard_.layout.launcher(), message::Failed{id_, std::move(fault)});
    push_ending(Ending::Cut);
    has_failed_ = true;
  }

  void fail_at_end(operators::RowFault fault) override {
    shard_.mailbox.send(shard_.layout.launcher(), message::Failed{id_, std::move(fault)});
    cut_ = withholds_rows_ = true;
  }

  static constexpr std::size_t past_all_positions = 32;  ///< So many of the highest byte.

  OperatorFactory factory_;
  std::optional<operators::FailedRows> failed_rows_;
  operators::Context context_;
  std::unique_ptr<operators::Operator> operator_;
  std::size_t open_;
  bool cut_ = false;
  bool cut_awaits_rows_ = false;  ///< The first port is cut, and some of its rows are not yet settled.
  bool is_idle_ = false;
  bool has_failed_ = false;
  bool all_defer_ = false;         ///< Every shard has been told to.
  std::string withheld_frontier_;  ///< Of its input, while the operator defers or has rows that wait.
  bool withholds_rows_ = false;    ///< It has failed and reads on, so its watermarks would be false promises.
  bool paced_ = shard_.credit.paces_ranges && !stage_.loop && std::holds_alternative<plan::Range>(stage_.action);
  bool awaits_coordinator_ = false;  ///< For the answer to a RangeBatch.
  std::size_t held_steps_ = 0;
  std::size_t patience_ = 1024;  ///< In steps, of about a batch each.
  std::optional<std::string> abandon_at_;
  std::optional<CombinerCensus> census_;
  std::shared_ptr<BorrowedAnswers> borrowed_ = BorrowedAnswers::of(shard_, id_);
  Lender lender_;
};

}  // namespace

std::unique_ptr<Task> make_operator_task(Shard& shard, plan::StageId id, OperatorFactory factory) {
  return std::make_unique<OperatorTask>(shard, id, std::move(factory));
}

}  // namespace cleave::worker
