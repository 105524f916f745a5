#pragma once

#include <memory>

#include "runtime/worker/tasks.hpp"

namespace cleave::worker {

TaskPair make_tasks(const plan::IndexEdges& action, Shard& shard, plan::StageId id);
/// `edges` is the task that emits for the stage's first input, an IndexEdges.
std::unique_ptr<Task> make_asking_task(Shard& shard, plan::StageId id, Task& edges);
std::unique_ptr<Task> make_product_task(Shard& shard, plan::StageId id, Task& edges);

}  // namespace cleave::worker
