#pragma once

#include <memory>

#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// Whether an exchange in a loop has this worker as its only sender and receiver, and leaves the rows as they are.
bool stays_on_shard(const Shard& shard, const plan::Stage& stage);

/// Both halves of such an exchange. It sends no message.
std::unique_ptr<Task> make_pass_task(Shard& shard, plan::StageId id);

}  // namespace cleave::worker
