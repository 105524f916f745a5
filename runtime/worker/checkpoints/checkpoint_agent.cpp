#include "runtime/worker/checkpoints/checkpoint_agent.hpp"

#include <algorithm>

namespace cleave::worker {

/// Null unless it finds the attempt's token there, and can write beside it.
std::unique_ptr<io::FileStore> CheckpointAgent::open_folder(const message::Start& order) const try {
  std::unique_ptr<io::FileStore> folder = disk_.open(order.folder);
  if (!folder->read(token_name(order.attempt), 0, 1)) return nullptr;
  const std::string trial = state_file_name(order.attempt, shard_.self(), 0);
  folder->put(trial, order.attempt);
  folder->remove({trial});
  return folder;
} catch (const RunError&) {
  return nullptr;
}

void CheckpointAgent::start(message::Start& order) {
  folder_ = open_folder(order);
  writer_.emplace(shard_, order.attempt, folder_.get(), disk_.wake);
  filter_.emplace(shard_.plan, share());
  if (!folder_) return tell_launcher(message::Restored{.sees_folder = false});
  reader_.emplace(*folder_, std::move(order.chains), share());
}

void CheckpointAgent::read_next() try {
  if (std::optional<RestoredPart> part = reader_->next()) return restore(std::move(*part));
  reader_.reset();
  tell_launcher(message::Restored{});
} catch (const UnreadableState& damage) {
  reader_.reset();
  tell_launcher(message::Unreadable{damage.what()});
}

void CheckpointAgent::obey(message::Part& order) {
  ensure(shard_.mailbox.traffic().received == 0, "a worker has all its state before it hears from another");
  tell_launcher(message::PartTaken{order.part.bytes.size()});
  restore(std::move(order.part));
}

void CheckpointAgent::restore(RestoredPart part) {
  const Label label = label_of(part.bytes);
  Task* const task = taker_of_(label.stage);
  ensure(task != nullptr, "rows were saved for no task");
  task->open_account();
  columns::Batch batch = filter_.value().rows_of(label, std::move(part));
  if (batch.rows != 0) task->restore(label, std::move(batch));
  shard_.budget->enforce();
}

void CheckpointAgent::obey(const message::Probe& probe) {
  for (const auto& [origin, member, frontier] : probe.leads) {
    if (member != shard_.worker_id.member) continue;
    shard_.leads[origin] = frontier;
    for (const std::unique_ptr<Task>& task : tasks_) task->wake();
  }
  probed_ = probe.number;
  hold(probe.holds);
}

void CheckpointAgent::obey(const message::Save& save) {
  paused_ = true;
  columns::memory_tracker.open(columns::MemoryTracker::nobody);
  Snapshot snapshot(shard_.plan, shard_.worker_id.member, save.copies, history_, *shard_.budget);
  for (const std::unique_ptr<Task>& task : tasks_) task->save(snapshot);
  taken_ = snapshot.finish();
  tell_launcher(message::Saved{});
}

/// Writing starts only now, so that it takes no core from a shard that all the others wait for.
void CheckpointAgent::obey(const message::Proceed& /*order*/) {
  filter_.reset();
  shard_.leads.clear();
  if (taken_) writer_.value().write(*std::exchange(taken_, std::nullopt));
  paused_ = false;
  hold(false);
}

bool CheckpointAgent::step() {
  if (!reader_) return writer_ && writer_->step();
  read_next();
  return true;
}

void CheckpointAgent::survey(message::Quiet& quiet) const {
  Snapshot survey(shard_.plan, shard_.worker_id.member);
  for (const std::unique_ptr<Task>& task : tasks_) {
    if (task->is_surveyed()) task->save(survey);
  }
  quiet.copies = survey.copies();
  quiet.leads = survey.leads();
}

bool CheckpointAgent::answer_probe() {
  const auto is_in_round = [](const Rounds& loop) { return loop.running && !loop.resting; };
  if (probed_ == 0 || std::ranges::any_of(shard_.loops, is_in_round)) return false;
  const auto is_ready = [](const std::unique_ptr<Task>& task) { return task->is_in_loop() || task->can_save(); };
  message::Quiet quiet{shard_.mailbox.traffic(), std::ranges::all_of(tasks_, is_ready)};
  quiet.probe = std::exchange(probed_, 0);
  if (quiet.can_save && shard_.held) survey(quiet);
  quiet.loops.reserve(shard_.loops.size());
  for (const Rounds& loop : shard_.loops) quiet.loops.push_back(loop.mark);
  tell_launcher(std::move(quiet));
  shard_.mailbox.defer_receipts();
  return true;
}

void CheckpointAgent::hold(bool held) {
  shard_.mailbox.resume_receipts();
  if (std::exchange(shard_.held, held) == held) return;
  for (const std::unique_ptr<Task>& task : tasks_) task->wake();
}

void CheckpointAgent::tell_launcher(message::Recovery news) {
  shard_.mailbox.send(shard_.layout.launcher(), std::move(news));
}

}  // namespace cleave::worker
