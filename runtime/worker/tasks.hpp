#pragma once

#include <functional>
#include <memory>

#include "runtime/worker/task.hpp"

// The kinds of Task.
namespace cleave::worker {

class Topology;

using OperatorFactory = std::function<std::unique_ptr<operators::Operator>(const operators::Context&)>;
std::unique_ptr<Task> make_operator_task(Shard& shard, plan::StageId id, OperatorFactory factory);
std::unique_ptr<Task> make_read_task(Shard& shard, plan::StageId id);
/// The two halves of an exchange.
std::unique_ptr<Task> make_send_task(Shard& shard, plan::StageId id, const Topology& topology);
std::unique_ptr<Task> make_receive_task(Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_write_task(Shard& shard, plan::StageId id);
/// The write task of an output that `is_written_in_pieces`.
std::unique_ptr<Task> make_piece_task(Shard& shard, plan::StageId id, std::size_t output);

std::unique_ptr<Task> make_limit_task(Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_running_count_task(Shard& shard, plan::StageId id);
std::unique_ptr<Task> make_loop_task(Shard& shard, plan::StageId id);

/// The task that takes a stage's input, if it has one of its own, and the one that emits its output.
struct TaskPair {
  std::unique_ptr<Task> taking{};
  std::unique_ptr<Task> emitting{};
};
TaskPair make_tasks(const plan::Pin& pin, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::SpanRows& spans, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::Carry& carry, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::Next& next, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::Leave& leave, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::Emit& emit, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::PlayBuffer& play, Shard& shard, plan::StageId id);
TaskPair make_tasks(const plan::EmitThrough& emit, Shard& shard, plan::StageId id);

}  // namespace cleave::worker
