#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/worker/changes/replay_chooser.hpp"

namespace cleave::state {
class IndexedTable;
}

namespace cleave::worker {

class Task;

/// The stages of one loop on one shard that work on the changes of tables, or on their replays if those cost less.
class TableReaders {
 public:
  /// A task whose operator depends on `replays`.
  void add_task(Task& task) { tasks_.push_back(&task); }
  void add_table(std::shared_ptr<state::IndexedTable> table);

  [[nodiscard]] bool replays() const { return chooser_.replays(); }
  /// This shard's part of what the tables hold, and of their edits since it last asked.
  RoundCost measure();
  /// Takes the sum over all shards, between two rounds.
  void end_round(const RoundCost& all);

 private:
  std::vector<Task*> tasks_;
  std::vector<std::shared_ptr<state::IndexedTable>> tables_;
  std::uint64_t edited_ = 0;
  ReplayChooser chooser_;
};

}  // namespace cleave::worker
