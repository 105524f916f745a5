#include "runtime/launch/status/status_publisher.hpp"

#include <utility>

#include "runtime/launch/status/metrics.hpp"

namespace cleave::launch {

StatusPublisher::StatusPublisher(const Options& options, const plan::Plan& plan, const io::Bindings& bindings,
                                 const checkpoint::CheckpointStore* checkpoint_store)
    : options_(options), plan_(plan), bindings_(bindings), checkpoint_store_(checkpoint_store) {
  if (!options.status.empty()) server_.emplace(options.status, format_metrics(plan, {}, {}, {}, {}));
}

void StatusPublisher::enter(JobPhase phase) {
  if (phase_ == phase || phase_ == JobPhase::Draining) return;
  phase_ = phase;
  if (server_) server_->set_phase(phase);
}

void StatusPublisher::note_running() {
  enter(JobPhase::Running);
  if (!std::exchange(has_run_, true) && options_.ready) options_.ready();
}

void StatusPublisher::note_restart() {
  enter(JobPhase::Recovering);
  ++restarts_;
  totals_.end_attempt();
  asked_ = false;
}

void StatusPublisher::serve(worker::Coordinator& coordinator, WorkerSet& worker_set, bool ticked) {
  totals_.note_start(coordinator.progress());
  if (asked_ && (ticked || !coordinator.awaits_counters())) {
    asked_ = false;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began_;
    History history{.seconds = elapsed.count(), .restarts = restarts_, .clients = count_clients(plan_, bindings_)};
    if (checkpoint_store_ != nullptr) {
      history.checkpoints = checkpoint_store_->committed();
      history.usage = checkpoint_store_->usage();
    }
    const worker::Progress& progress = coordinator.progress();
    server_->publish(format_metrics(plan_, totals_.update(progress), progress.workers, worker_set.workers(), history));
  }
  if (!ticked || !server_ || !server_->take_request()) return;
  asked_ = true;
  coordinator.ask_round();
  coordinator.ask_counters();
}

}  // namespace cleave::launch
