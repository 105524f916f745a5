// The tasks at a loop's edge: one records a stream in a LoopBuffer, and another replays it.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "runtime/columns/compaction.hpp"
#include "runtime/worker/changes/carried_rows.hpp"
#include "runtime/worker/changes/repeat_count_task.hpp"
#include "runtime/worker/exchange/batch_coalescer.hpp"
#include "runtime/worker/exchange/clustering.hpp"
#include "runtime/worker/loops/convergence.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

/// Records a stream. It applies no back-pressure, so nothing upstream waits for a loop.
class RecordTask final : public Task {
 public:
  /// `rounds` is given for `next` and `repeat if`, whose streams decide the shard's vote. `repeat if` has no buffer.
  RecordTask(Shard& shard, plan::StageId id, LoopBuffer* loop_buffer, Rounds* rounds)
      : Task(shard, id, shard.plan.stages[shard.plan.stages[id].inputs[0].stage].loop),
        loop_buffer_(loop_buffer),
        rounds_(rounds) {
    if (is_in_loop()) return;
    shard.loops[std::holds_alternative<plan::Pin>(stage_.action) ? *stage_.kept_in : *stage_.loop].entries.push_back(
        this);
  }

  void restart() override {
    Task::restart();
    if (rounds_ != nullptr) return;
    loop_buffer_->items.clear();
    loop_buffer_->unwanted = false;
  }

  /// The buffer is saved as this task's input queue, so a resumed job records it again. Between rounds, the rows of a
  /// carried stream are in its `next` buffer.
  void save(Snapshot& snapshot) override {
    if (is_in_loop()) return;
    Task::save(snapshot);
    const auto* carry = std::get_if<plan::Carry>(&stage_.action);
    if (CarriedRows* const rows = carry != nullptr ? shard_.carried[carry->slot].by_changes.get() : nullptr) {
      for (const columns::Batch& batch : rows->rows_after_round()) snapshot.add(Holder::Queue, id_, 0, 0, batch);
      return;
    }
    const bool has_run = carry != nullptr && shard_.loops[*stage_.loop].running;
    for (const Item& item : has_run ? shard_.carried[carry->slot].next.items : loop_buffer_->items) {
      if (const auto* batch = std::get_if<columns::Batch>(&item)) snapshot.add(Holder::Queue, id_, 0, 0, *batch);
    }
    for (const columns::Batch& batch : unclustered_) snapshot.add(Holder::Queue, id_, 0, 0, batch);
    for (const columns::Batch& batch : coalescer_.held()) snapshot.add(Holder::Queue, id_, 0, 0, batch);
  }

 private:
  [[nodiscard]] bool needs_order(std::size_t port) const override {
    const auto* pin = std::get_if<plan::Pin>(&stage_.action);
    return pin != nullptr && pin->clustered_by.empty() && Task::needs_order(port);
  }

  bool step() override {
    if (peek(0) == nullptr) return false;
    const auto* pin = std::get_if<plan::Pin>(&stage_.action);
    while (peek(0) != nullptr) {
      Item item = pop(0);
      // Rows that enter a loop may be held until it ends, so they are compacted. A round's rows last one round more.
      if (auto* batch = std::get_if<columns::Batch>(&item); batch != nullptr && rounds_ == nullptr) {
        *batch = columns::compact(std::move(*batch));
      }
      if (pin == nullptr || pin->clustered_by.empty()) {
        record(std::move(item));
      } else if (auto* batch = std::get_if<columns::Batch>(&item); batch != nullptr && !loop_buffer_->unwanted) {
        unclustered_.push_back(std::move(*batch));
      } else if (const auto* ending = std::get_if<Ending>(&item)) {
        // Each shard starts with its own keys, so that they do not all send to the same one at once.
        std::vector<columns::Batch> clustered =
            cluster(std::exchange(unclustered_, {}), pin->clustered_by, shard_.worker_id.shard, shard_.shards());
        for (columns::Batch& rows : clustered) record(std::move(rows));
        record(*ending);
      }
    }
    return true;
  }

  void record(Item item) {
    if (auto* batch = std::get_if<columns::Batch>(&item);
        batch != nullptr && loop_buffer_ != nullptr && !batch->position && BatchCoalescer::is_small(*batch)) {
      for (columns::Batch& joined : coalescer_.add(std::move(*batch))) write(std::move(joined));
      return;
    }
    if (std::holds_alternative<Ending>(item)) {
      for (columns::Batch& joined : coalescer_.release()) write(std::move(joined));
    }
    write(std::move(item));
  }

  void write(Item item) {
    if (const auto* ending = std::get_if<Ending>(&item)) {
      push_ending(*ending);
      if (rounds_ != nullptr) rounds_->vote.cut |= *ending == Ending::Cut;
    }
    if (loop_buffer_ == nullptr) {
      if (const auto* batch = std::get_if<columns::Batch>(&item)) note_repeat(*batch);
    } else if (!loop_buffer_->unwanted) {
      loop_buffer_->items.push_back(std::move(item));
      for (Task* reader : loop_buffer_->readers) reader->wake();
    }
  }

  void note_repeat(const columns::Batch& batch) {
    rounds_->vote.goes_on = true;
    if (rounds_->is_last) keep_least(rounds_->vote.witness, least_row(stage_.inputs[0].names, batch));
  }

  std::vector<columns::Batch> unclustered_;
  BatchCoalescer coalescer_;
  LoopBuffer* loop_buffer_;
  Rounds* rounds_;
};

/// Which rounds a buffer is replayed in. One that it is `Consumed` in frees each batch as it is emitted.
enum class Played : std::uint8_t { EachRound, FirstRound, Consumed };

/// Replays a buffer, which may still be being recorded.
class PlayTask : public Task {
 public:
  PlayTask(Shard& shard, plan::StageId id, LoopBuffer& loop_buffer, Played when)
      : Task(shard, id), loop_buffer_(loop_buffer), when_(when) {
    loop_buffer.readers.push_back(this);
  }

  void restart() override {
    Task::restart();
    played_ = when_ == Played::FirstRound ? loop_buffer_.items.size() - 1 : 0;
  }

  void release() override { played_ = 0; }

 protected:
  virtual void play(columns::Batch batch) { push(std::move(batch)); }

  bool step() override {
    if (ended() || played_ == loop_buffer_.items.size()) return false;
    if (std::holds_alternative<columns::Batch>(loop_buffer_.items[played_]) && !has_room()) return false;
    // The ending is never consumed: a reader that keeps the first round's rows still needs an end in each later round.
    const bool takes = when_ == Played::Consumed && !std::holds_alternative<Ending>(loop_buffer_.items[played_]);
    Item item = takes ? std::move(loop_buffer_.items.front()) : loop_buffer_.items[played_++];
    if (takes) loop_buffer_.items.pop_front();
    std::visit(ir::Overloaded{[&](columns::Batch& batch) { play(std::move(batch)); },
                              [&](Frontier& frontier) { push_frontier(std::move(frontier.bytes)); },
                              [](Watermark /*watermark*/) { throw InternalError("a watermark has entered a loop"); },
                              [&](Ending ending) { push_ending(ending); }},
               item);
    return true;
  }

 private:
  LoopBuffer& loop_buffer_;
  Played when_;
  std::size_t played_ = 0;
};

class PinTask final : public PlayTask {
 public:
  PinTask(Shard& shard, plan::StageId id, std::unique_ptr<LoopBuffer> loop_buffer, Played when)
      : PlayTask(shard, id, *loop_buffer, when), own_(std::move(loop_buffer)) {
    shard.pinned[id] = own_.get();
    shard.loops[*stage_.kept_in].keepers.push_back(this);
  }

  void release() override {
    PlayTask::release();
    own_->items.clear();
    own_->unwanted = true;
  }

 private:
  std::unique_ptr<LoopBuffer> own_;
};

/// Plays a buffer of a loop's first body in its second. In the first round there, whole rows are insertions.
class PlayBufferTask final : public PlayTask {
 public:
  PlayBufferTask(Shard& shard, plan::StageId id, LoopBuffer& loop_buffer, const plan::PlayBuffer& action)
      : PlayTask(shard, id, loop_buffer, action.once ? Played::FirstRound : Played::EachRound),
        is_weighted_(action.weighted) {
    shard.loops[*stage_.loop].keepers.push_back(this);
  }

 private:
  void play(columns::Batch batch) override {
    if (is_weighted_ && batch.columns.size() < stage_.fields.size()) {
      batch.columns.push_back(columns::Column::make({columns::Scalar::I64}, batch.rows));
      std::fill_n(batch.columns.back().as<std::int64_t>(), batch.rows, 1);
    }
    push(std::move(batch));
  }

  bool is_weighted_;
};

class LeaveTask final : public PlayTask {
 public:
  LeaveTask(Shard& shard, plan::StageId id, LoopBuffer& loop_buffer)
      : PlayTask(shard, id, loop_buffer, Played::Consumed),
        left_(shard.loops[*shard.plan.stages[stage_.inputs[0].stage].loop]) {
    left_.leavers.push_back(this);
  }

 private:
  bool step() override {
    if (ended() || !left_.ending || is_held()) return false;
    if (left_.ending == Ending::Whole) return PlayTask::step();
    push_ending(Ending::Cut);
    return true;
  }

  Rounds& left_;
};

}  // namespace

TaskPair make_tasks(const plan::Pin& pin, Shard& shard, plan::StageId id) {
  auto loop_buffer = std::make_unique<LoopBuffer>();
  auto recording = std::make_unique<RecordTask>(shard, id, loop_buffer.get(), nullptr);
  const Played once = pin.replayed ? Played::FirstRound : Played::Consumed;
  return {std::move(recording),
          std::make_unique<PinTask>(shard, id, std::move(loop_buffer), pin.once ? once : Played::EachRound)};
}

TaskPair make_tasks(const plan::Carry& carry, Shard& shard, plan::StageId id) {
  Carried& carried = shard.carried[carry.slot];
  shard.loops[*shard.plan.stages[id].loop].carried.push_back(&carried);
  return {std::make_unique<RecordTask>(shard, id, &carried.current, nullptr),
          std::make_unique<PlayTask>(shard, id, carried.current, Played::Consumed)};
}

TaskPair make_tasks(const plan::Next& next, Shard& shard, plan::StageId id) {
  if (next.weighted && !next.slot) return {make_repeat_count_task(shard, id)};
  LoopBuffer* const loop_buffer = next.slot ? &shard.carried[*next.slot].next : nullptr;
  return {std::make_unique<RecordTask>(shard, id, loop_buffer, &shard.loops[*shard.plan.stages[id].loop])};
}

TaskPair make_tasks(const plan::PlayBuffer& play, Shard& shard, plan::StageId id) {
  const auto* const carry = std::get_if<plan::Carry>(&shard.plan.stages[play.stage].action);
  LoopBuffer& loop_buffer = carry != nullptr ? shard.carried[carry->slot].current : *shard.pinned.at(play.stage);
  return {nullptr, std::make_unique<PlayBufferTask>(shard, id, loop_buffer, play)};
}

TaskPair make_tasks(const plan::Leave& leave, Shard& shard, plan::StageId id) {
  return {nullptr, std::make_unique<LeaveTask>(shard, id, shard.carried[leave.slot].current)};
}

}  // namespace cleave::worker
