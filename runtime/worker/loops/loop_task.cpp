#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "runtime/columns/position.hpp"
#include "runtime/worker/changes/change_rounds.hpp"
#include "runtime/worker/due_times.hpp"
#include "runtime/worker/loops/ballot.hpp"
#include "runtime/worker/spans/span_stepper.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

/// Runs the rounds of one loop on one shard. When the body is done it votes, and from the fold of all the
/// votes each worker decides alike whether to go on. So no shard is ever more than one round ahead of another.
///
/// A checkpoint falls between the rounds of an outermost loop: a shard that is quiescing withholds its vote. A round
/// must be able to end while the sources are paused, so in a recoverable job an extra vote before the first round shows
/// that every shard has all of the loop's input.
///
/// A loop over spans always has that vote. While no span is due it stays as it was when it voted, and votes again.
class LoopTask final : public Task {
 public:
  LoopTask(Shard& shard, plan::StageId id)
      : Task(shard, id),
        loop_(std::get<plan::Loop>(stage_.action).loop),
        rounds_(shard.loops[loop_]),
        counter_(shard.counters[loop_]),
        ballot_(shard.mailbox, shard.layout.workers()) {
    rounds_.controller = this;
    if (shard.plan.loops[loop_].every != 0) spans_.emplace(shard.plan.loops[loop_], rounds_);
  }

  void abandon(const std::string& /*position*/) override {
    if (spans_) spans_->drain();
  }

  void tell_waits(DueTimes& times) override {
    if (const auto span = spans_ && !ended() ? spans_->due() : std::nullopt) times.await_span(loop_, *span + 1);
  }

  void restart() override {
    Task::restart();
    rounds_.ending.reset();
  }

  /// Nobody else knows yet that such a round has failed.
  [[nodiscard]] bool can_save() const override { return Task::can_save() && !(is_by_changes() && body_->vote.cut); }

 private:
  bool step() override {
    if (rounds_.gathering) return gather();
    if (!body_->running) return take_bounds();
    while (finished_ < body_->body.size() && body_->body[finished_]->done()) ++finished_;
    if (finished_ < body_->body.size()) return false;
    if (!std::exchange(body_->resting, true)) {
      body_->vote.cost = changes_ ? changes_->measure() : rounds_.table_readers.measure();
    }
    rounds_.mark = spans_ ? spans_->mark() : LoopMark{true, counter_ + 1, body_->vote.goes_on};
    if (!voted_) return !is_ahead_of_readers() && !awaits_coordinator() && vote();
    const std::optional<message::Vote> all = ballot_.take_result();
    if (all) spans_ ? choose_span(*all) : decide(*all);
    return all.has_value();
  }

  bool gather() {
    if (!voted_) return std::ranges::all_of(rounds_.entries, &Task::done) && vote();
    const std::optional<message::Vote> all = ballot_.take_result();
    if (!all) return false;
    if (spans_) {
      choose_span(*all);
      return true;
    }
    rounds_.gathering = false;
    const LoopMark& mark = rounds_.mark;
    if (mark.started) counter_ = mark.counter;
    mark.started&& repeats() && !mark.goes_on ? leave(Ending::Whole) : start_round();
    return true;
  }

  /// Rows that an earlier round emitted are still unread. The loop then waits here, between rounds, where a checkpoint
  /// can fall however long its readers take.
  [[nodiscard]] bool is_ahead_of_readers() const {
    return !rounds_.is_last &&
           std::ranges::any_of(rounds_.emitted, [](const Emitted& stream) { return !stream.released.empty(); });
  }

  /// If rounds are paced for faults, the first worker reports each, and withholds its vote until it is answered.
  bool awaits_coordinator() {
    if (std::exchange(is_unreported_, false) && !(rounds_.is_last && repeats())) {
      shard_.mailbox.send(shard_.layout.launcher(), message::RangeBatch{id_, shard_.bindings.round_rows});
      is_unanswered_ = true;
    }
    return is_unanswered_;
  }

  /// No later round has a counter below `earliest`.
  void release_emitted(bool is_whole, std::int64_t earliest) {
    for (Emitted& stream : rounds_.emitted) {
      std::vector<Item> made = std::exchange(stream.made, {});
      if (!is_whole) continue;
      std::ranges::move(made, std::back_inserter(stream.released));
      stream.released.emplace_back(Frontier{columns::position_bytes(earliest)});
      if (spans_) stream.released.emplace_back(Watermark{0, earliest});
      stream.reader->wake();
    }
  }

  bool vote() {
    // A checkpoint after the last round that the range allows would lose the witness.
    if (is_held() && !(rounds_.running && rounds_.is_last && repeats())) return false;
    if (spans_ && !spans_->fill_vote()) return false;
    ballot_.cast(body_->vote);
    return voted_ = true;
  }

  bool take_bounds() {
    if (peek(0) == nullptr) return false;
    const Item item = pop(0);
    if (const auto* bounds = std::get_if<columns::Batch>(&item)) {
      counter_ = begin_ = *bounds->columns[0].as<std::int64_t>();
      end_ = *bounds->columns[1].as<std::int64_t>();
    } else if (std::get<Ending>(item) == Ending::Cut) {
      leave(Ending::Cut);
    } else if (spans_ || (shard_.plan.recoverable && !is_in_loop())) {
      rounds_.gathering = true;
      rounds_.vote = {loop_};
      voted_ = false;
      if (spans_) spans_->start(begin_, end_, is_in_loop() ? LoopMark() : rounds_.mark);
    } else {
      start_round();
    }
    return true;
  }

  /// `witness` is the row of the round before that the error shows, if the range allows no further round.
  void start_round(const std::optional<Witness>& witness = {}) {
    if (counter_ < end_) {
      if (changes_) choose_body();
      body_->running = true;
      body_->resting = false;
      rounds_.is_last = !spans_ && counter_ + 1 == end_;
      body_->vote = {loop_};
      finished_ = 0;
      is_unreported_ = shard_.bindings.round_rows != 0 && shard_.self() == 0 && !is_in_loop();
      voted_ = false;
    } else if (repeats()) {
      report_no_convergence(witness);
      leave(Ending::Cut);
    } else {
      leave(Ending::Whole);
    }
  }

  void choose_body() {
    body_->running = false;
    body_ = &changes_->choose_body(counter_, static_cast<std::uint64_t>(end_) - static_cast<std::uint64_t>(counter_));
    body_->controller = this;
  }

  void close_round(const RoundCost& all) {
    for (Task* task : body_->body) task->restart();
    for (Carried* carried : body_->carried) carried->current.items = std::exchange(carried->next.items, {});
    if (!changes_) rounds_.table_readers.end_round(all);
  }

  void choose_span(const message::Vote& all) {
    using enum SpanStepper::Verdict;
    const SpanStepper::Verdict verdict = spans_->judge(all);
    release_emitted(!all.cut, spans_->earliest());
    voted_ = false;
    if (verdict == Wait) return;
    if (!std::exchange(rounds_.gathering, false)) close_round(all.cost);
    counter_ = spans_->earliest();
    if (verdict == Run) return start_round();
    if (verdict == Endless) report(ir::Fault::EndlessTimer, {});
    leave(verdict == End ? Ending::Whole : Ending::Cut);
  }

  void decide(const message::Vote& all) {
    close_round(all.cost);
    if (all.cut && is_by_changes()) {
      release_emitted(false, counter_);
      changes_->give_up();
      return start_round();
    }
    if (changes_) changes_->end_round(all.cost);
    release_emitted(!all.cut, ++counter_);
    if (all.cut || (repeats() && !all.goes_on)) return leave(all.cut ? Ending::Cut : Ending::Whole);
    start_round(all.witness);
  }

  void report_no_convergence(const std::optional<Witness>& witness) {
    const std::uint64_t rounds = static_cast<std::uint64_t>(counter_) - static_cast<std::uint64_t>(begin_);
    report(ir::Fault::NotConverged, ir::rounds_detail(rounds, witness ? witness->json : ""));
  }

  /// Every worker knows of it, so only the first tells.
  void report(ir::Fault fault, const std::string& detail) {
    if (shard_.self() != 0) return;
    shard_.mailbox.send(shard_.layout.launcher(), message::Failed{id_, {fault, stage_.span, detail}});
  }

  void leave(Ending ending) {
    std::exchange(body_, &rounds_)->running = false;
    if (changes_) changes_->end_loop();
    rounds_.ending = ending;
    rounds_.mark = {true, counter_, false};
    for (Task* keeper : rounds_.keepers) keeper->release();
    for (Task* leaver : rounds_.leavers) leaver->wake();
    push_ending(ending);
  }

  void receive(Message&& message) override {
    if (!std::holds_alternative<message::RangeBatch>(message.envelope)) return ballot_.receive(std::move(message));
    is_unanswered_ = false;
  }

  [[nodiscard]] bool repeats() const { return shard_.plan.loops[loop_].repeats; }

  [[nodiscard]] bool is_by_changes() const { return body_ != &rounds_; }

  std::size_t loop_;
  Rounds& rounds_;
  Rounds* body_ = &rounds_;  ///< That of the round: the loop's own, or its second.
  std::unique_ptr<ChangeRounds> changes_ = ChangeRounds::of(shard_, loop_);
  std::int64_t& counter_;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  Ballot ballot_;
  std::optional<SpanStepper> spans_;
  std::size_t finished_ = 0;  ///< How many leading tasks of the body are done.
  bool voted_ = false;
  bool is_unreported_ = false;
  bool is_unanswered_ = false;
};

}  // namespace

std::unique_ptr<Task> make_loop_task(Shard& shard, plan::StageId id) { return std::make_unique<LoopTask>(shard, id); }

}  // namespace cleave::worker
