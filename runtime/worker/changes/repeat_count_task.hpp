#pragma once

#include <memory>

#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// `repeat if` in a round by changes: it keeps up the count of this shard's rows.
std::unique_ptr<Task> make_repeat_count_task(Shard& shard, plan::StageId id);

}  // namespace cleave::worker
