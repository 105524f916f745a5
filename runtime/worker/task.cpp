#include "runtime/worker/task.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "runtime/columns/position.hpp"

namespace cleave::worker {

Task::Task(Shard& shard, plan::StageId id, ir::LoopId loop)
    : shard_(shard),
      id_(id),
      stage_(shard.plan.stages[id]),
      counters_(shard.mailbox.counters().stages[id]),
      inputs_(stage_.inputs.size()),
      pushed_watermarks_(stage_.watermarks.size(), earliest_time) {
  open_account();
  for (Input& input : inputs_) input.queue.spill_under(*shard.budget);
  if (!loop) return;
  rounds_ = &shard.loops[*loop];
  shard.loops[*loop].body.push_back(this);
}

bool Task::run() {
  // A round's few rows and their ending then go from task to task together.
  constexpr int steps_in_a_round = 6;
  if (is_in_loop() && !rounds_->running) {
    shard_.run_queue.put_to_sleep(place_);
    rounds_->has_parked = true;
    return false;
  }
  open_account();
  const int most = is_in_loop() ? steps_in_a_round : 1;
  int steps = 0;
  for (; steps < most; ++steps) {
    const bool worked = step();
    if (!worked) shard_.run_queue.put_to_sleep(place_);
    shard_.budget->enforce();
    if (!worked) break;
  }
  if (steps != 0 || !is_in_loop()) charge();
  return steps != 0;
}

void Task::restart() {
  frontier_.clear();
  wake();
  ended_ = false;
}

void Task::connect(Task& reader, std::size_t port, bool elastic) {
  readers_.push_back({&reader, port});
  reader.inputs_[port].writer = this;
  reader.inputs_[port].elastic = elastic;
}

void Task::receive(Message&& /*message*/) { throw transport::NetworkError("a stage got a message that is not for it"); }

const Item* Task::peek(std::size_t port) const {
  const InputQueue& queue = inputs_[port].queue;
  const bool is_saved_as_it_is =
      queue.has_backlog() && is_held() && stage_.inputs[port].route != plan::Route::Replicate;
  return is_saved_as_it_is ? nullptr : queue.front();
}

Item Task::pop(std::size_t port) {
  InputQueue& queue = inputs_[port].queue;
  const bool had_piled_up = queue.piled_bytes() != 0;
  Item item = queue.pop();
  if (const auto* batch = std::get_if<columns::Batch>(&item)) {
    counters_.rows_taken += batch->rows;
    if (!queue.has_batches()) inputs_[port].writer->wake();
    if (had_piled_up) report_waiting_bytes(queue);
  }
  return item;
}

void Task::free_other_branches() {
  for (const Reader& reader : readers_) {
    if (reader.task->is_in_loop() || std::exchange(reader.task->may_stall_, true)) continue;
    for (const Input& input : reader.task->inputs_) input.writer->wake();
    reader.task->free_other_branches();
  }
}

bool Task::split_if_heavy(std::size_t port, std::size_t weight) {
  const auto& batch = std::get<columns::Batch>(*inputs_[port].queue.front());
  if (weight <= columns::max_batch_bytes || batch.rows == 1) return false;
  inputs_[port].queue.split_front(columns::rows_within(batch, columns::batch_bytes));
  return true;
}

bool Task::has_room() {
  // In batches. If an operator needs more to finish the batch that it is on, the checkpoint is skipped.
  constexpr std::size_t max_overfilled = 256;
  const bool has = std::ranges::all_of(readers_, [](const Reader& reader) {
    if (reader.task->never_holds_back()) return true;
    const Input& input = reader.task->inputs_[reader.port];
    // An elastic second input is always wanted, and piles up only if its reader has no room.
    return !input.queue.has_batches() || (input.elastic && (reader.port == 1 || !reader.task->wants(reader.port)));
  });
  if (has) overfilled_ = 0;
  return has || (is_held() && !can_save() && overfilled_++ < max_overfilled);
}

void Task::report_waiting_bytes(const InputQueue& queue) const {
  columns::memory_tracker.set_waiting(columns::MemoryTracker::account_of(id_), queue.piled_bytes());
}

void Task::enqueue(const Reader& reader, Item&& item) {
  Input& input = reader.task->inputs_[reader.port];
  const bool piles_up = (input.elastic && !reader.task->wants(reader.port)) ||
                        (reader.task->never_holds_back() && input.queue.has_batches());
  input.queue.push(std::move(item), piles_up);
  if (piles_up) reader.task->report_waiting_bytes(input.queue);
  reader.task->wake();
}

columns::Batch Task::as_read_by(const Reader& reader, const columns::Batch& batch) const {
  ensure(batch.position || !stage_.positioned, "a positioned stage emitted rows without positions");
  if (batch.uncombined) return {.rows = batch.rows, .columns = batch.columns, .uncombined = true};
  columns::Batch chosen{batch.rows, {}, stage_.positioned ? batch.position : std::nullopt};
  const std::vector<std::size_t>& columns = reader.task->stage_.inputs[reader.port].columns;
  chosen.columns.reserve(columns.size());
  for (const std::size_t column : columns) chosen.columns.push_back(batch.columns.at(column));
  return chosen;
}

void Task::hand_over(const Reader& reader, columns::Batch&& batch) const {
  const std::vector<std::size_t>& columns = reader.task->stage_.inputs[reader.port].columns;
  const bool keeps_order = std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end();
  if (!keeps_order || batch.uncombined || stage_.positioned) return enqueue(reader, as_read_by(reader, batch));
  for (std::size_t index = 0; index < columns.size(); ++index) {
    columns::Column& column = batch.columns.at(columns[index]);
    if (columns[index] != index) batch.columns[index] = std::move(column);
  }
  batch.columns.resize(columns.size());
  batch.position.reset();
  enqueue(reader, std::move(batch));
}

void Task::push(columns::Batch batch) {
  if (batch.rows == 0) return;
  counters_.rows_emitted += batch.rows;
  if (readers_.empty()) return;
  // A branch that drops these rows must still move on, or two merges could each wait for a shard that the other holds.
  std::string reached;
  if (readers_.size() > 1 && stage_.positioned)
    reached = columns::position_bytes(batch.position.value(), batch.rows - 1);
  for (const Reader& reader : std::span(readers_).first(readers_.size() - 1))
    enqueue(reader, as_read_by(reader, batch));
  hand_over(readers_.back(), std::move(batch));
  if (!reached.empty()) push_frontier(std::move(reached));
}

void Task::push_frontier(std::string frontier) {
  if (frontier <= frontier_) return;
  frontier_ = std::move(frontier);
  if (!stage_.positioned) return;
  for (const Reader& reader : readers_) enqueue(reader, Frontier{frontier_});
}

void Task::push_watermark(std::size_t flow, std::int64_t time) {
  if (time <= pushed_watermarks_[flow]) return;
  pushed_watermarks_[flow] = time;
  if (flow == 0 && !is_released(stage_)) counters_.watermark = time;
  for (const Reader& reader : readers_) {
    const plan::Port& port = reader.task->stage_.inputs[reader.port];
    for (const std::size_t column : port.watermarks) {
      if (port.columns[column] == stage_.watermarks[flow].column) enqueue(reader, Watermark{column, time});
    }
  }
}

bool Task::take_watermark(std::size_t port, Watermark watermark) {
  if (!flows_.raise(port, watermark.column, watermark.time)) return false;
  has_new_watermarks_ = true;
  if (port == 0 && stage_.inputs[0].released_by == watermark.column) counters_.watermark = watermark.time;
  return true;
}

void Task::forward_watermarks() {
  if (!std::exchange(has_new_watermarks_, false)) return;
  for (std::size_t flow = 0; flow < stage_.watermarks.size(); ++flow) push_watermark(flow, flows_.value(flow));
}

void Task::push_ending(Ending ending) {
  ensure(!ended_, "a stream ended twice");
  ended_ = true;
  for (const Reader& reader : readers_) enqueue(reader, ending);
}

bool Task::can_save() const {
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    if (inputs_[port].queue.has_batches() && stage_.inputs[port].route == plan::Route::Replicate) return false;
  }
  return true;
}

void Task::save(Snapshot& snapshot) {
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    std::vector<spill::Piece> pieces;
    std::vector<columns::Batch> batches;
    inputs_[port].queue.list(pieces, batches);
    for (const columns::Batch& batch : batches) snapshot.add(Holder::Queue, id_, port, 0, batch);
    if (!pieces.empty()) snapshot.add_queued(id_, port, pieces, inputs_[port].queue.piece_log());
  }
}

bool Task::is_surveyed() const {
  return std::holds_alternative<plan::Exchange>(stage_.action) || feeds_copy() ||
         std::ranges::count(stage_.inputs, plan::Route::Replicate, &plan::Port::route) != 0;
}

bool Task::feeds_copy() const {
  return std::ranges::any_of(readers_, [](const Reader& reader) {
    return reader.task->stage_.inputs[reader.port].route == plan::Route::Replicate;
  });
}

void Task::save_unemitted(Snapshot& snapshot, const columns::Batch& batch) const {
  if (batch.rows == 0) return;
  for (const Reader& reader : readers_) {
    snapshot.add(Holder::Queue, reader.task->id_, reader.port, 0, as_read_by(reader, batch));
  }
}

bool Task::needs_order(std::size_t port) const { return shard_.plan.stages[stage_.inputs[port].stage].positioned; }

void Task::restore(const Label& label, columns::Batch batch) {
  ensure(label.holder == Holder::Queue, "state was saved for a stage that has none");
  inputs_.at(label.port).queue.restore(std::move(batch), needs_order(label.port));
}

}  // namespace cleave::worker
