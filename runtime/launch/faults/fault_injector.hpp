#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/coordinator/coordinator.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"
#include "runtime/launch/worker_set.hpp"

namespace cleave::launch {

/// Carries out a FaultSchedule, through all the attempts of a job. Reading pauses halfway to a fault, for a checkpoint,
/// and again at the fault. There it stays paused, so the attempt cannot finish before the loss is noticed.
class FaultInjector {
 public:
  /// Throws a ProgramError for a fault whose target the job lacks. The store may be null. All must outlive it.
  FaultInjector(FaultSchedule& schedule, const plan::Plan& plan, const std::vector<deploy::Host>& hosts,
                const checkpoint::CheckpointStore* checkpoint_store);
  FaultInjector(const FaultInjector&) = delete;
  FaultInjector& operator=(const FaultInjector&) = delete;
  /// Without `finish`, the faults that are left are given up because the job failed.
  ~FaultInjector();

  /// What the next fault needs of an attempt.
  struct Needs {
    std::optional<std::size_t> busy_host{};  ///< It is the victim, so it must have a worker.
    /// Set if the fault waits for the rows of ranges, which are then paced: how many a batch should have.
    std::optional<std::size_t> range_batch_rows{};
  };
  Needs begin_attempt();

  /// Readable when it is time to `aim` again.
  [[nodiscard]] int descriptor() const { return schedule_.descriptor(); }
  /// Turns to the schedule's next fault. Call it before the coordinator's first step.
  void aim(worker::Coordinator& coordinator);
  /// Call it before each step of the coordinator. True if it has just struck.
  bool step(worker::Coordinator& coordinator, WorkerSet& worker_set);
  /// In this attempt.
  [[nodiscard]] bool has_struck() const { return phase_ == Phase::Struck; }
  /// It has, and no attempt is to follow.
  [[nodiscard]] bool has_ended_run() const { return has_struck() && !schedule_.restarts(); }

  /// The job has read this many rows, and is complete.
  void finish(std::uint64_t rows_read);

 private:
  enum class Phase : std::uint8_t { Idle, ToCheckpoint, Checkpointing, ToFault, Struck };

  bool strike(WorkerSet& worker_set);

  FaultSchedule& schedule_;
  const plan::Plan& plan_;
  const std::vector<deploy::Host>& hosts_;
  const checkpoint::CheckpointStore* checkpoint_store_;
  std::optional<FaultSchedule::Entry> next_;
  Phase phase_ = Phase::Idle;
  std::uint64_t rows_read_ = 0;
  std::uint64_t checkpoint_rows_ = 0;  ///< Of the checkpoint that was taken for `next_`.
  std::size_t checkpoints_before_ = 0;
  bool finished_ = false;
};

}  // namespace cleave::launch
