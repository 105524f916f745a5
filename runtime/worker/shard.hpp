#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/spill/budget.hpp"
#include "runtime/worker/changes/table_readers.hpp"
#include "runtime/worker/input_queue.hpp"
#include "runtime/worker/mailbox.hpp"
#include "runtime/worker/meter.hpp"
#include "runtime/worker/run_queue.hpp"

namespace cleave::state {
class IndexedTable;
}

namespace cleave::worker {

class BorrowedAnswers;
class SpanTask;
class CarriedRows;
class Task;

/// Buffers a whole stream where it enters a loop, or passes from one round to the next.
struct LoopBuffer {
  std::deque<Item> items{};
  bool unwanted = false;  ///< The loop has ended, so what still comes is thrown away.
  std::vector<Task*> readers{};
};

/// A carried stream: what this round reads, and what it makes for the next.
struct Carried {
  LoopBuffer current;
  LoopBuffer next;
  std::shared_ptr<CarriedRows> by_changes{};  ///< While its rounds go by changes.
};

/// An emitted stream: what this round has made, and what the rounds before it have released and is not yet read.
struct Emitted {
  std::vector<Item> made{};
  std::deque<Item> released{};
  Task* reader = nullptr;
  plan::StageId stage = 0;
};

/// One loop on one shard.
struct Rounds {
  Task* controller = nullptr;    ///< The task that starts each round and counts the votes.
  SpanTask* spans = nullptr;     ///< Of a loop over spans, at the location of their rows.
  std::vector<Task*> body{};     ///< The tasks that run in its rounds; of an inner loop, only the controller.
  std::vector<Task*> keepers{};  ///< The tasks that keep something until it ends.
  std::vector<Task*> leavers{};  ///< The tasks that emit its carried streams after it ends.
  std::vector<Task*> entries{};  ///< The tasks that record what enters it from outside every loop.
  std::vector<Carried*> carried{};
  std::list<Emitted> emitted{};
  TableReaders table_readers{};
  bool gathering = false;  ///< It waits for every shard's `entries` to finish, before its first round.
  bool running = false;
  bool has_parked = false;  ///< Some of its `body` were woken while it was not running.
  bool resting = false;     ///< This shard has done its part of the round.
  bool is_last = false;     ///< The range allows no round after this one.
  LoopMark mark{};
  message::Vote vote{};  ///< This shard's, for the round that is running.
  std::optional<Ending> ending{};
};

/// What the tasks of one shard share.
struct Shard {
  const plan::Plan& plan;
  const io::Bindings& bindings;
  const compiled::Library& library;
  plan::Layout layout;
  plan::WorkerId worker_id;
  Credit credit;
  Mailbox mailbox;
  Prove prove = io::prove_file;
  std::unique_ptr<spill::Budget> budget =
      std::make_unique<spill::Budget>(credit.state_bytes, bindings.spill, plan.stages.size());
  std::vector<Rounds> loops{plan.loops.size()};
  std::vector<std::int64_t> counters = std::vector<std::int64_t>(plan.loops.size());
  std::map<std::size_t, Carried> carried{};  ///< By slot.
  std::uint64_t generation = 0;              ///< How often the job has been restored from a checkpoint.
  std::vector<std::int64_t> first_splits = std::vector<std::int64_t>(plan.inputs.size());
  bool held = false;                             ///< The job is quiescing for a checkpoint.
  std::map<plan::StageId, std::string> leads{};  ///< The frontiers that stages are to reach even so.
  std::map<plan::StageId, std::shared_ptr<BorrowedAnswers>> borrowed{};  ///< By the stage that matches rows.
  std::map<std::size_t, std::shared_ptr<state::IndexedTable>> tables{};  ///< By `ir::Table::id`.
  std::map<plan::StageId, LoopBuffer*> pinned{};
  RunQueue run_queue{};
  Stopwatch stopwatch{};
  CpuShare cpu_share{};

  [[nodiscard]] std::size_t shards() const { return plan.locations[worker_id.location].shards; }
  /// Its number in the layout.
  [[nodiscard]] std::size_t self() const {
    return layout.first(worker_id.location) + worker_id.member * shards() + worker_id.shard;
  }
};

}  // namespace cleave::worker
