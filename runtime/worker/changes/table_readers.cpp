#include "runtime/worker/changes/table_readers.hpp"

#include <utility>

#include "runtime/operators/changes/replayed.hpp"
#include "runtime/state/indexed_table.hpp"
#include "runtime/worker/loops/table_tasks.hpp"

namespace cleave::worker {
namespace {

std::unique_ptr<Task> make_reader_task(Shard& shard, plan::StageId id, OperatorFactory by_changes,
                                       OperatorFactory replayed) {
  const plan::Stage& stage = shard.plan.stages[id];
  if (shard.plan.is_by_changes(stage)) return make_operator_task(shard, id, std::move(by_changes));
  TableReaders& readers = shard.loops[*stage.loop].table_readers;
  std::unique_ptr<Task> task = make_operator_task(
      shard, id,
      [&readers, by_changes = std::move(by_changes), replayed = std::move(replayed)](
          const operators::Context& context) { return readers.replays() ? replayed(context) : by_changes(context); });
  readers.add_task(*task);
  return task;
}

template <class Action>
std::unique_ptr<Task> make_reducer_task(const Action& action, Shard& shard, plan::StageId id) {
  return make_reader_task(
      shard, id, [&action](const operators::Context& context) { return operators::make_operator(action, context); },
      [&action](const operators::Context& context) { return operators::make_replayed_operator(action, context); });
}

}  // namespace

void TableReaders::add_table(std::shared_ptr<state::IndexedTable> table) { tables_.push_back(std::move(table)); }

RoundCost TableReaders::measure() {
  RoundCost cost;
  for (const std::shared_ptr<state::IndexedTable>& table : tables_) {
    cost.carried += table->rows().store().size();
    cost.changed += table->edited_rows();
  }
  cost.changed -= std::exchange(edited_, cost.changed);
  return cost;
}

void TableReaders::end_round(const RoundCost& all) {
  const bool replayed = replays();
  chooser_.note_round(all);
  if (replays() == replayed) return;
  for (Task* task : tasks_) task->release();
}

std::unique_ptr<Task> make_table_task(const plan::TableChanges& action, Shard& shard, plan::StageId id) {
  const std::shared_ptr<state::IndexedTable>& table = shard.tables.at(action.table);
  shard.loops[*shard.plan.stages[id].loop].table_readers.add_table(table);
  return make_reader_task(
      shard, id,
      [&action, table](const operators::Context& context) {
        return operators::make_table_operator(action, context, *table);
      },
      [&action, table](const operators::Context& context) {
        return operators::make_replayed_operator(action, context, *table);
      });
}

std::unique_ptr<Task> make_table_task(const plan::GroupChanges& action, Shard& shard, plan::StageId id) {
  return make_reducer_task(action, shard, id);
}

std::unique_ptr<Task> make_table_task(const plan::DistinctChanges& action, Shard& shard, plan::StageId id) {
  return make_reducer_task(action, shard, id);
}

std::unique_ptr<Task> make_table_task(const plan::ToWhole& action, Shard& shard, plan::StageId id) {
  return make_reducer_task(action, shard, id);
}

}  // namespace cleave::worker
