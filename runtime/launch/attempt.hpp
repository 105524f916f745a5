#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/coordinator/coordinator.hpp"
#include "runtime/launch/faults/fault_injector.hpp"
#include "runtime/launch/interruptions.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/status/status_publisher.hpp"
#include "runtime/launch/worker_set.hpp"
#include "runtime/worker/meter.hpp"

namespace cleave::launch {

/// The launcher's CPU time and data from now on. It belongs to the thread of the event loop.
class Account {
 public:
  void begin_attempt() { earlier_bytes_ += std::exchange(bytes_, 0); }
  void note(const worker::Progress& progress) { bytes_ = progress.launcher_data_bytes; }
  [[nodiscard]] LauncherFigures close(const worker::BusyTime& busy) const;

 private:
  double process_ = worker::process_cpu_seconds();
  double thread_ = worker::thread_cpu_seconds();
  std::uint64_t earlier_bytes_ = 0;
  std::uint64_t bytes_ = 0;  ///< Of this attempt.
};

/// Says that a host does not see an input, or cannot write an output: each once in all the attempts.
class UnseenFileNotices {
 public:
  void update(const worker::Progress& progress, const WorkerSet& worker_set);

 private:
  bool of_input_ = false;
  bool of_output_ = false;
};

/// What an attempt answers to. All that it refers to outlives the attempt.
struct Supervision {
  checkpoint::CheckpointStore* checkpoint_store;  ///< Null without checkpoints.
  bool catches_up;                                ///< It only runs the rest of the journals, and is then suspended.
  Interruptions& interruptions;
  StatusPublisher& status_publisher;
  UnseenFileNotices& unseen_file_notices;
  FaultInjector* fault_injector;  ///< Null without faults.
};

/// One set of workers, from their start until the outputs are committed or something is thrown.
class Attempt {
 public:
  virtual ~Attempt() = default;
  /// Returns once the workers have finished, or are suspended.
  virtual Figures run(Account& account) = 0;
  [[nodiscard]] virtual bool suspended() const = 0;
  virtual void commit() = 0;
};

std::unique_ptr<Attempt> start_attempt(const AttemptSpec& spec, const Supervision& supervision);

}  // namespace cleave::launch
