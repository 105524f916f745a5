#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "runtime/coordinator/coordinator.hpp"
#include "runtime/launch/status/status_server.hpp"
#include "runtime/launch/status/totals.hpp"
#include "runtime/launch/worker_set.hpp"

namespace cleave::launch {

/// What `--status` shows, through all the attempts. The workers are asked only when a client has, once a tick at most.
class StatusPublisher {
 public:
  /// Serves nothing unless the options have an address. All four must outlive it.
  StatusPublisher(const Options& options, const plan::Plan& plan, const io::Bindings& bindings,
                  const checkpoint::CheckpointStore* checkpoint_store);

  /// The attempt's workers have their state, so the job takes rows. The first time, it calls `Options::ready`.
  void note_running();
  void note_draining() { enter(JobPhase::Draining); }
  void note_restart();

  /// A worker that has not answered by the next tick is shown as it last was.
  void serve(worker::Coordinator& coordinator, WorkerSet& worker_set, bool ticked);

 private:
  /// A job that drains stays so, also through a restart.
  void enter(JobPhase phase);

  const Options& options_;
  const plan::Plan& plan_;
  const io::Bindings& bindings_;
  const checkpoint::CheckpointStore* checkpoint_store_;
  std::optional<StatusServer> server_;
  Totals totals_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  JobPhase phase_ = JobPhase::Starting;
  std::size_t restarts_ = 0;
  bool has_run_ = false;
  bool asked_ = false;
};

}  // namespace cleave::launch
