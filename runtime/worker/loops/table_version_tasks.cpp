// The tasks that make a version of a table readable in the middle of a round.

#include <cstddef>
#include <memory>
#include <utility>
#include <variant>

#include "runtime/state/indexed_table.hpp"
#include "runtime/state/table_mirror.hpp"
#include "runtime/worker/loops/table_tasks.hpp"

namespace cleave::worker {
namespace {

/// Once all its inputs have ended, it prepares a version and ends as the first input did.
class VersionTask : public Task {
 public:
  VersionTask(Shard& shard, plan::StageId id) : Task(shard, id), open_(stage_.inputs.size()) {}

  void restart() final {
    Task::restart();
    open_ = stage_.inputs.size();
  }

 private:
  virtual void prepare() = 0;

  bool step() final {
    bool any = false;
    for (std::size_t port = 0; port < stage_.inputs.size(); ++port) {
      for (; peek(port) != nullptr; any = true) {
        const Item item = pop(port);
        const auto* const ending = std::get_if<Ending>(&item);
        if (ending == nullptr) continue;
        --open_;
        if (port == 0) ending_ = *ending;
      }
    }
    if (!any || open_ != 0) return any;
    if (ending_ == Ending::Whole) prepare();
    push_ending(ending_);
    return true;
  }

  std::size_t open_;
  Ending ending_ = Ending::Whole;
};

class CommitTask final : public VersionTask {
 public:
  CommitTask(Shard& shard, plan::StageId id, state::IndexedTable& table) : VersionTask(shard, id), table_(table) {}

 private:
  void prepare() override { table_.commit(); }

  state::IndexedTable& table_;
};

class MirrorTask final : public VersionTask {
 public:
  MirrorTask(Shard& shard, plan::StageId id, state::IndexedTable& table, state::IndexedTable& copy)
      : VersionTask(shard, id), mirror_(table, copy) {
    shard.loops[*stage_.kept_in].keepers.push_back(this);
  }

  void release() override {
    open_account();
    mirror_.clear();
  }

 private:
  void prepare() override { mirror_.catch_up(); }

  state::TableMirror mirror_;
};

}  // namespace

std::unique_ptr<Task> make_table_task(const plan::TableCommit& commit, Shard& shard, plan::StageId id) {
  return std::make_unique<CommitTask>(shard, id, *shard.tables.at(commit.table));
}

std::unique_ptr<Task> make_table_task(const plan::TableMirror& mirror, Shard& shard, plan::StageId id) {
  state::IndexedTable& table = *shard.tables.at(mirror.table);
  auto copy = std::make_shared<state::IndexedTable>(shard.plan.stages[id].fields, table.keys(), ir::Settles::AtOnce);
  return std::make_unique<MirrorTask>(shard, id, table, *(shard.tables[mirror.mirror] = std::move(copy)));
}

}  // namespace cleave::worker
