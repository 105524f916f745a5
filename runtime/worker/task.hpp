#pragma once

#include <string>
#include <vector>

#include "runtime/columns/memory_tracker.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "runtime/worker/input_queue.hpp"
#include "runtime/worker/shard.hpp"
#include "runtime/worker/watermark_flows.hpp"

namespace cleave::worker {

class DueTimes;

/// One stage's work on one shard, with the queues that feed it. A task takes new rows only when its readers have
/// room, so queues stay short, and a full one holds back everything upstream.
class Task {
 public:
  Task(Shard& shard, plan::StageId id) : Task(shard, id, shard.plan.stages[id].loop) {}
  /// A task that runs only during the rounds of `loop`, which need not be its stage's.
  Task(Shard& shard, plan::StageId id, ir::LoopId loop);
  virtual ~Task() = default;

  /// Makes this task's output an input of the reader. A reader that does not want an `elastic` input yet lets it pile
  /// up, since holding it back could hold back what the reader is waiting for.
  void connect(Task& reader, std::size_t port, bool elastic);

  /// Does about one batch of work, if it can. Once it finds none, it sleeps until it is woken.
  bool run();
  /// Charges the memory that is allocated from now on to this stage.
  void open_account() const { columns::memory_tracker.open(columns::MemoryTracker::account_of(id_)); }
  /// Charges the time since the shard's last lap to this stage.
  void charge() {
    const double seconds = shard_.stopwatch.lap();
    counters_.busy_seconds += seconds;
    counters_.cpu_seconds += shard_.cpu_share.of(seconds);
  }
  /// Updates those of its stage's counters that cost too much to update for every batch.
  virtual void tally() {}
  /// Says which watermarks it waits for.
  virtual void tell_waits(DueTimes& /*times*/) {}
  void wake() { shard_.run_queue.wake(place_); }
  /// Takes a message for this stage.
  void deliver(Message message) {
    wake();
    open_account();
    receive(std::move(message));
  }
  /// Lets it stop early: no row after this position is needed. An empty position means that no more rows are.
  virtual void abandon(const std::string& /*position*/) {}
  /// Sends the rows that it was buffering for a larger message. True if there were any.
  virtual bool flush() { return false; }
  /// It will neither send nor be sent anything more.
  [[nodiscard]] virtual bool done() const { return ended_; }
  [[nodiscard]] bool is_in_loop() const { return rounds_ != nullptr; }
  /// Once every task of its loop is done: makes it ready for another round.
  virtual void restart();
  /// Frees what it has kept for the loop `kept_in`, which has ended.
  virtual void release() {}

  /// False while it is in the middle of a batch, or has rows of a replicated input still in its queue.
  [[nodiscard]] virtual bool can_save() const;
  /// Saves the rows in its queues. An override also saves whatever else the task holds.
  virtual void save(Snapshot& snapshot);
  /// Whether it may save rows that a survey looks for: those of a merge, or for a replicated input.
  [[nodiscard]] bool is_surveyed() const;
  /// Takes one saved part, before the task first runs.
  virtual void restore(const Label& label, columns::Batch batch);

 protected:
  virtual bool step() = 0;
  virtual void receive(Message&& message);
  [[nodiscard]] virtual bool wants(std::size_t /*port*/) const { return true; }
  /// Whether a queue's restored rows must be merged back by position.
  [[nodiscard]] virtual bool needs_order(std::size_t port) const;
  /// The job is quiescing for a checkpoint, so it must make no rows but from new input. Inside a loop that does not
  /// apply, since a round runs to its end.
  [[nodiscard]] bool is_held() const { return shard_.held && !is_in_loop(); }
  /// Whether a reader's input is replicated.
  [[nodiscard]] bool feeds_copy() const;
  /// Saves rows that it has yet to emit, as if they were in its readers' queues.
  void save_unemitted(Snapshot& snapshot, const columns::Batch& batch) const;

  /// Null if the queue is empty, or its backlog is held.
  [[nodiscard]] const Item* peek(std::size_t port) const;
  Item pop(std::size_t port);
  /// For a task that withholds its watermarks until its input ends. Its readers on this shard may stall until then, so
  /// those that have a second input let rows pile up: holding them back could hold back that end.
  void free_other_branches();
  /// Splits the batch at the head of a queue if its `weight`, in bytes, is too much to copy at once.
  bool split_if_heavy(std::size_t port, std::size_t weight);
  /// Whether its readers can take a batch. While a checkpoint waits, a task that cannot be saved in the middle of a
  /// batch may overfill their queues, up to a bound, to finish it.
  [[nodiscard]] bool has_room();
  void push(columns::Batch batch);
  void push_frontier(std::string frontier);
  /// Emits `Stage::watermarks[flow]`. Every row with a lower time, and a frontier past it, must have been pushed first.
  void push_watermark(std::size_t flow, std::int64_t time);
  /// Notes a watermark that it has taken from a port. False if that tells nothing new.
  bool take_watermark(std::size_t port, Watermark watermark);
  /// Pushes each of the stage's watermarks, as far as those taken so far allow.
  void forward_watermarks();
  void push_ending(Ending ending);
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] const std::string& frontier() const { return frontier_; }

  Shard& shard_;
  const plan::StageId id_;
  const plan::Stage& stage_;
  StageCounters& counters_;
  WatermarkFlows flows_{stage_};

 private:
  struct Input {
    InputQueue queue{};
    Task* writer = nullptr;
    bool elastic = false;
  };
  struct Reader {
    Task* task;
    std::size_t port;
  };

  [[nodiscard]] columns::Batch as_read_by(const Reader& reader, const columns::Batch& batch) const;
  /// Gives a batch to the last of its readers, in place if that leaves the columns in their order.
  void hand_over(const Reader& reader, columns::Batch&& batch) const;
  [[nodiscard]] bool never_holds_back() const { return may_stall_ && inputs_.size() > 1; }
  void report_waiting_bytes(const InputQueue& queue) const;
  static void enqueue(const Reader& reader, Item&& item);

  const std::size_t place_ = shard_.run_queue.add(*this);
  Rounds* rounds_ = nullptr;
  std::vector<Input> inputs_;
  std::vector<Reader> readers_;
  std::string frontier_;
  std::vector<std::int64_t> pushed_watermarks_;  ///< For each of `Stage::watermarks`.
  std::size_t overfilled_ = 0;
  bool has_new_watermarks_ = false;
  bool ended_ = false;
  bool may_stall_ = false;  ///< A task before it withholds its watermarks.
};

}  // namespace cleave::worker
