#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "runtime/checkpoint/store.hpp"
#include "runtime/coordinator/held_ends.hpp"
#include "runtime/coordinator/output.hpp"
#include "runtime/coordinator/restorer.hpp"
#include "runtime/worker/meter.hpp"

namespace cleave::worker {

/// The coordinator's part in recovery: it has a Restorer start an attempt, and then takes checkpoints.
///
/// To take one it quiesces the job. It pauses the sources, and probes the workers until two rounds of answers count the
/// same messages, all of them received: nothing can then be in flight. The job stands still only while the workers copy
/// what has changed. They file it as they run on, and the launcher commits the list of their files.
class Checkpointer {
 public:
  using SplitAssigners = std::map<plan::StageId, SplitAssigner>;
  using Outputs = std::map<plan::StageId, std::unique_ptr<Output>>;

  /// Restores the split assigners from the checkpoint's encoded metadata, if there is any. The other arguments must
  /// outlive it.
  Checkpointer(CoordinatorContext& context, SplitAssigners& split_assigners, Outputs& outputs,
               checkpoint::CheckpointStore& checkpoint_store, const std::optional<std::string>& metadata);

  /// Until this is true, nothing else may be sent to a worker.
  [[nodiscard]] bool has_restored() const { return phase_ != Phase::Restoring; }
  /// Asks for a checkpoint, unless one is under way.
  void ask();
  /// None is asked for, under way or on its way to the disk.
  [[nodiscard]] bool is_idle();
  /// Called when the live inputs have been stopped. One last checkpoint is taken after their last rows and before their
  /// ends: a resumed job must not inherit what an end does to the operators, such as closing windows.
  void ask_last();
  /// The same, but the ends never come, so it first lets the workers finish what the last rows have begun, unless it is
  /// `hurried`. It does nothing once the ends are on their way.
  void ask_suspension(bool hurried);
  /// That checkpoint is on the disk, or could not be taken.
  [[nodiscard]] bool has_suspended();
  /// The job's live pipes have ended, so it is to be drained.
  [[nodiscard]] bool feeders_have_gone() const { return held_ends_.feeders_have_gone(); }
  /// For the failure that ends the job.
  void note_stop(const Failure& failure);
  void receive(transport::Peer from, message::Recovery news);
  /// `idle`: the rest of the coordinator has just found nothing to do.
  bool step(bool idle);

 private:
  enum class Phase : std::uint8_t { Restoring, Running, Probing, Saving, Collecting };

  /// The shard of a member that holds the most rows of a replicated input. Only its copy is saved. Copies differ
  /// because a shard frees its own when it no longer needs it.
  struct Fullest {
    transport::Peer worker = 0;
    std::uint64_t rows = 0;
  };

  void take(transport::Peer from, message::Restored& restored);
  void take(transport::Peer from, message::Unreadable& unreadable);
  void take(transport::Peer from, message::PartTaken& taken);
  void take(transport::Peer from, message::Quiet& quiet);
  void take(transport::Peer from, message::Saved& saved);
  void take(transport::Peer from, message::File& file);
  void take(transport::Peer from, message::Filed& filed);
  void take(transport::Peer from, message::Unwritten& unwritten);
  template <class Other>
  void take(transport::Peer from, Other& other);

  [[nodiscard]] bool is_last_due() const;
  void run_on();
  bool restore();
  void restore_own(plan::StageId stage, columns::Batch batch);
  void probe(std::vector<message::Lead> leads = {});
  void end_settling();
  void check_answers();
  void save();
  bool seal();
  void proceed();
  bool acknowledge_files();
  void tell_all(const message::Recovery& order);

  CoordinatorContext& context_;
  SplitAssigners& split_assigners_;
  Outputs& outputs_;
  checkpoint::CheckpointStore& checkpoint_store_;
  HeldEnds held_ends_{split_assigners_, checkpoint_store_};
  Phase phase_ = Phase::Restoring;
  std::uint64_t generation_ = 0;
  std::optional<Restorer> restorer_;
  bool asked_ = false;
  bool caught_up_ = false;  ///< The workers have been sent the leads of this checkpoint.
  bool began_last_ = false;
  bool suspends_ = false;
  bool hurried_ = false;
  bool settling_ = false;  ///< The probes pause nothing yet.
  std::uint64_t probes_ = 0;
  bool passed_over_ = false;  ///< A checkpoint was skipped, and the user has been warned.
  std::size_t awaited_ = 0;   ///< Workers that have yet to answer.
  message::Quiet answers_;    ///< The sum of the answers to the current probe.
  std::optional<Traffic> earlier_traffic_;
  std::map<std::pair<plan::StageId, std::size_t>, Fullest> fullest_;  ///< By stage and member.
  Stopwatch standstill_;                                              ///< From the latest probe. It is only reported.
  double pause_seconds_ = 0;
  std::vector<plan::StageId> unsaved_outputs_;
  std::vector<Chain> chains_;  ///< That the workers have filed so far.
  /// The sender and size of each file that the store is putting for a worker.
  std::deque<std::pair<transport::Peer, std::uint64_t>> relayed_;
};

}  // namespace cleave::worker
