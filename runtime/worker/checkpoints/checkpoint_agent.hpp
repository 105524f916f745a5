#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/worker/checkpoints/restore_filter.hpp"
#include "runtime/worker/checkpoints/state_writer.hpp"
#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// A worker's side of checkpoints, as the Checkpointer is the launcher's: it quiesces the shard, and saves and
/// restores what its tasks hold.
class CheckpointAgent {
 public:
  /// The task that takes a stage's input on this shard, if there is one.
  using TakerOf = std::function<Task*(plan::StageId)>;

  /// The tasks may be added later. A shard that can be recovered starts paused, until all shards are restored.
  CheckpointAgent(Shard& shard, const std::vector<std::unique_ptr<Task>>& tasks, TakerOf taker_of, Disk disk)
      : shard_(shard),
        tasks_(tasks),
        taker_of_(std::move(taker_of)),
        disk_(std::move(disk)),
        paused_(shard.plan.recoverable) {}

  /// No task may run: the job is being restored, or the others are taking their snapshots.
  [[nodiscard]] bool paused() const { return paused_; }

  /// Once the tasks are there.
  void start(message::Start& order);
  void obey(message::Part& order);
  void obey(const message::Probe& probe);
  void obey(const message::Save& save);
  void obey(const message::Proceed& order);
  void obey(const message::PartTaken& taken) { writer_.value().acknowledge(taken.bytes); }

  /// Goes on with reading or writing the folder. These two return whether they did anything.
  bool step();
  /// To be called when the shard has nothing else to do.
  bool answer_probe();

 private:
  [[nodiscard]] StateShare share() const { return {shard_.worker_id.shard, shard_.shards()}; }
  [[nodiscard]] std::unique_ptr<io::FileStore> open_folder(const message::Start& order) const;
  void read_next();
  void restore(RestoredPart part);
  void survey(message::Quiet& quiet) const;
  void hold(bool held);
  void tell_launcher(message::Recovery news);

  Shard& shard_;
  const std::vector<std::unique_ptr<Task>>& tasks_;
  TakerOf taker_of_;
  Disk disk_;
  bool paused_;
  std::uint64_t probed_ = 0;               ///< The number of the probe that it has yet to answer.
  std::unique_ptr<io::FileStore> folder_;  ///< Null if the launcher reads and writes for this worker.
  std::optional<ShareReader> reader_;
  std::optional<RestoreFilter> filter_;
  Snapshot::History history_;
  std::optional<Snapshot::Contents> taken_;
  std::optional<StateWriter> writer_;
};

}  // namespace cleave::worker
