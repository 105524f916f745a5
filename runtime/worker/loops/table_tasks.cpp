#include "runtime/worker/loops/table_tasks.hpp"

#include <optional>
#include <utility>

#include "runtime/state/indexed_table.hpp"
#include "runtime/worker/checkpoints/operator_saver.hpp"

namespace cleave::worker {
namespace {

/// Fills a table with the rows that enter its loop, and saves it. When the loop has ended, it moves the rows to the
/// buffer that the stream's Leave plays.
class LoadTask final : public Task {
 public:
  LoadTask(Shard& shard, plan::StageId id, state::IndexedTable& table, LoopBuffer& leaving)
      : Task(shard, id, shard.plan.stages[shard.plan.stages[id].inputs[0].stage].loop),
        table_(table),
        leaving_(leaving) {
    Rounds& rounds = shard.loops[*stage_.loop];
    rounds.keepers.push_back(this);
    if (!is_in_loop()) rounds.entries.push_back(this);
  }

  void wake_when_loaded(Task& task) { waiting_ = &task; }
  [[nodiscard]] std::optional<Ending> ending() const { return ending_; }

  void restart() override {
    Task::restart();
    ending_.reset();
    has_left_ = false;
    leaving_.items.clear();
  }

  void release() override {
    has_left_ = true;
    if (ending_) unload();
  }

  /// Between rounds, what the last one has proposed can be applied: nothing reads the table until the next.
  void save(Snapshot& snapshot) override {
    if (is_in_loop()) return;
    Task::save(snapshot);
    for (const Item& item : leaving_.items) {
      if (const auto* batch = std::get_if<columns::Batch>(&item)) snapshot.add(Holder::Queue, id_, 0, 0, *batch);
    }
    open_account();
    table_.commit();
    columns::memory_tracker.open(columns::MemoryTracker::nobody);
    OperatorSaver saver(snapshot, id_, state_version, false, {});
    table_.save(saver);
  }

  void restore(const Label& label, columns::Batch batch) override {
    if (label.holder == Holder::Queue) return Task::restore(label, std::move(batch));
    check_state_version(label, state_version);
    table_.restore(batch);
  }

 private:
  static constexpr std::uint32_t state_version = 1;

  [[nodiscard]] bool needs_order(std::size_t /*port*/) const override { return false; }

  bool step() override {
    if (peek(0) == nullptr) return false;
    const Item item = pop(0);
    if (const auto* batch = std::get_if<columns::Batch>(&item)) table_.load(*batch);
    if (const auto* ending = std::get_if<Ending>(&item)) {
      ending_ = *ending;
      push_ending(*ending);
      has_left_ ? unload() : waiting_->wake();
    }
    return true;
  }

  void unload() {
    open_account();
    leaving_.items.clear();
    for (columns::Batch& batch : table_.batches(table_.rows().filled_slots())) {
      leaving_.items.emplace_back(std::move(batch));
    }
    leaving_.items.emplace_back(*ending_);
    table_.clear();
    for (Task* reader : leaving_.readers) reader->wake();
  }

  state::IndexedTable& table_;
  LoopBuffer& leaving_;
  Task* waiting_ = nullptr;
  std::optional<Ending> ending_;
  bool has_left_ = false;
};

/// The version of a table that a round starts with.
class HoldTask final : public Task {
 public:
  HoldTask(Shard& shard, plan::StageId id, state::IndexedTable& table, LoadTask& load)
      : Task(shard, id), table_(table), load_(load) {
    load.wake_when_loaded(*this);
  }

  void restart() override {
    Task::restart();
    open_account();
    table_.commit();
  }

 private:
  bool step() override {
    const std::optional<Ending> ending = load_.ending();
    if (ended() || !ending) return false;
    push_ending(*ending);
    return true;
  }

  state::IndexedTable& table_;
  const LoadTask& load_;
};

}  // namespace

TaskPair make_tasks(const plan::Hold& hold, Shard& shard, plan::StageId id) {
  const plan::Stage& stage = shard.plan.stages[id];
  state::IndexedTable& table =
      *(shard.tables[hold.table] = std::make_shared<state::IndexedTable>(stage.fields, hold.keys, hold.settles));
  Carried& carried = shard.carried[hold.slot];
  shard.loops[*stage.loop].carried.push_back(&carried);
  auto load = std::make_unique<LoadTask>(shard, id, table, carried.current);
  auto version = std::make_unique<HoldTask>(shard, id, table, *load);
  return {std::move(load), std::move(version)};
}

}  // namespace cleave::worker
