#pragma once

#include <memory>

#include "runtime/operators/tables/table_operators.hpp"
#include "runtime/worker/tasks.hpp"

// The tasks of a carried stream that is held as a table.
namespace cleave::worker {

TaskPair make_tasks(const plan::Hold& hold, Shard& shard, plan::StageId id);
// table_version_tasks.cpp
std::unique_ptr<Task> make_table_task(const plan::TableCommit& commit, Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_table_task(const plan::TableMirror& mirror, Shard& shard, plan::StageId id);
// changes/table_readers.cpp
std::unique_ptr<Task> make_table_task(const plan::TableChanges& action, Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_table_task(const plan::GroupChanges& action, Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_table_task(const plan::DistinctChanges& action, Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_table_task(const plan::ToWhole& action, Shard& shard, plan::StageId id);

template <class Action>
  requires requires(const Action& action, const operators::Context& context, state::IndexedTable& table) {
    operators::make_table_operator(action, context, table);
  }
std::unique_ptr<Task> make_table_task(const Action& action, Shard& shard, plan::StageId id) {
  return make_operator_task(shard, id, [&action, table = shard.tables.at(action.table)](const auto& context) {
    return operators::make_table_operator(action, context, *table);
  });
}

}  // namespace cleave::worker
