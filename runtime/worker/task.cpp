#include "runtime/worker/task.hpp"

#include <algorithm>

namespace cleave::worker {

Task::Task(Shard& shard, plan::StageId id, graph::LoopId loop)
    : shard_(shard), id_(id), stage_(shard.plan.stages[id]), queues_(stage_.inputs.size()) {
  if (!loop) return;
  rounds_ = &shard.loops[*loop];
  shard.loops[*loop].body.push_back(this);
}

void Task::restart() {
  frontier_.clear();
  watermark_ = earliest_time;
  awake_ = true;
  ended_ = false;
}

void Task::connect(Task& reader, std::size_t port, bool elastic) {
  readers_.push_back({&reader, port});
  reader.queues_[port].writer = this;
  reader.queues_[port].elastic = elastic;
}

void Task::receive(Letter&& /*letter*/) { throw transport::NetworkError("a stage got a message that is not for it"); }

const Item* Task::peek(std::size_t port) const {
  return queues_[port].items.empty() ? nullptr : &queues_[port].items.front();
}

Item Task::pop(std::size_t port) {
  Queue& queue = queues_[port];
  Item item = std::move(queue.items.front());
  queue.items.pop_front();
  if (std::holds_alternative<data::Batch>(item) && --queue.batches == 0) queue.writer->wake();
  return item;
}

bool Task::has_room() const {
  return std::ranges::all_of(readers_, [](const Reader& reader) {
    const Queue& queue = reader.task->queues_[reader.port];
    return queue.batches == 0 || (queue.elastic && !reader.task->wants(reader.port));
  });
}

void Task::enqueue(const Reader& reader, Item item) {
  Queue& queue = reader.task->queues_[reader.port];
  if (std::holds_alternative<data::Batch>(item)) ++queue.batches;
  if (!queue.items.empty() && std::holds_alternative<Frontier>(item) && queue.items.back().index() == item.index()) {
    queue.items.pop_back();
  }
  queue.items.push_back(std::move(item));
  reader.task->wake();
}

void Task::push(data::Batch batch) {
  if (batch.rows == 0) return;
  ensure(batch.position || !stage_.positioned, "a positioned stage emitted rows without positions");
  for (const Reader& reader : readers_) {
    data::Batch chosen{batch.rows, {}, stage_.positioned ? batch.position : std::nullopt};
    const std::vector<std::size_t>& columns = reader.task->stage_.inputs[reader.port].columns;
    chosen.columns.reserve(columns.size());
    for (const std::size_t column : columns) chosen.columns.push_back(batch.columns.at(column));
    enqueue(reader, std::move(chosen));
  }
}

void Task::push_frontier(std::string frontier) {
  if (frontier <= frontier_) return;
  frontier_ = std::move(frontier);
  if (!stage_.positioned) return;
  for (const Reader& reader : readers_) enqueue(reader, Frontier{frontier_});
}

void Task::push_watermark(std::int64_t time) {
  if (time <= watermark_) return;
  watermark_ = time;
  for (const Reader& reader : readers_) {
    if (reader.task->stage_.watermarked) enqueue(reader, Watermark{time});
  }
}

void Task::push_ending(Ending ending) {
  ensure(!ended_, "a stream ended twice");
  ended_ = true;
  for (const Reader& reader : readers_) enqueue(reader, ending);
}

}  // namespace cleave::worker
