// The attempts that the launcher makes at a job, and what it does between them.

#include "runtime/launch/launch.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>

#include "planner/deploy/placement.hpp"
#include "runtime/launch/attempt.hpp"
#include "runtime/launch/faults/fault_injector.hpp"
#include "runtime/launch/interruptions.hpp"
#include "runtime/launch/local/memory_share.hpp"
#include "runtime/launch/restarts.hpp"
#include "runtime/launch/status/status_publisher.hpp"
#include "runtime/launch/worker_set.hpp"

namespace cleave::launch {
namespace {

/// Refuses too small a budget. Nodes divide that of their machine, and a host may have another working folder.
io::Bindings fit_to_hosts(io::Bindings bindings, const plan::Plan& plan, const Options& options) {
  const std::size_t workers = plan::Layout(plan).workers();
  if (options.launcher == Launcher::Local || options.launcher == Launcher::Nodes)
    require_memory(bindings.memory, workers);
  if (options.launcher == Launcher::Local) return bindings;
  if (!bindings.spill.empty()) bindings.spill = std::filesystem::absolute(bindings.spill);
  if (!bindings.memory && options.launcher != Launcher::Nodes) return bindings;
  std::vector<std::size_t> counts(options.hosts.size());
  for (const std::size_t host : deploy::place(plan, options.hosts)) ++counts[host];
  const std::size_t most = std::ranges::max(counts);
  require_memory(bindings.memory, most);
  if (options.launcher == Launcher::Nodes) {
    const std::size_t busy = counts.size() - std::ranges::count(counts, 0);
    bindings.memory = (bindings.memory ? *bindings.memory : default_memory()) / busy;
  }
  return bindings;
}

/// The attempts at one job.
class Launch {
 public:
  Launch(plan::Plan plan, const io::Bindings& bindings, const Options& options, const Compile& compile,
         checkpoint::CheckpointStore* checkpoint_store, const BeforeCommit& before_commit)
      : plan_(std::move(plan)),
        bindings_(fit_to_hosts(bindings, plan_, options)),
        options_(options),
        compile_(compile),
        checkpoint_store_(checkpoint_store),
        before_commit_(before_commit),
        interruptions_(options, bindings.is_live(), checkpoint_store != nullptr),
        status_publisher_(options, plan_, bindings, checkpoint_store) {
    if (options.faults) fault_injector_.emplace(*options.faults, plan_, options.hosts, checkpoint_store);
  }

  Figures run() try {
    try {
      return make_attempts();
    } catch (const SuspendAtOnce&) {
      return suspend({});
    }
  } catch (const Interrupted&) {
    // An evicted launcher is replaced, and the pods stay for the next.
    if (checkpoint_store_ != nullptr) dismiss_hosts(Outcome::Again);
    throw;
  }

 private:
  Figures make_attempts() {
    if (options_.launcher == Launcher::Local) {
      compile(std::nullopt);
    } else {
      host_pool_.emplace(options_,
                         [this] { awaits_hosts_ ? interruptions_.check_between_attempts() : interruptions_.check(); });
    }
    account_.emplace();
    for (std::size_t number = 0;; ++number) {
      try {
        if (std::optional<Figures> figures = attempt(number)) return *std::move(figures);
      } catch (const checkpoint::Distrusted&) {
        dismiss_hosts(Outcome::Again);
      } catch (const WorkerLost& lost) {
        if (checkpoint_store_ == nullptr || (fault_injector_ && fault_injector_->has_ended_run())) throw;
        recover(lost);
      }
    }
  }

  void compile(const std::optional<plan::Cpu>& hosts) {
    interruptions_.see_through([&] { compile_(plan_, hosts); });
  }

  /// Nothing if it has only caught up with the journals.
  std::optional<Figures> attempt(std::size_t number) {
    const FaultInjector::Needs needs = fault_injector_ ? fault_injector_->begin_attempt() : FaultInjector::Needs();
    if (host_pool_) {
      awaits_hosts_ = true;
      const plan::Cpu common = host_pool_->connect(plan_, needs.busy_host);
      awaits_hosts_ = false;
      if (std::exchange(target_, common) != common) compile(common);
    }
    const bool catches_up = checkpoint_store_ != nullptr && checkpoint_store_->must_catch_up();
    io::Bindings fitted = bindings_;
    if (!fitted.batch_rows) fitted.batch_rows = needs.range_batch_rows;
    fitted.skip_failures |= catches_up;
    const worker::Credit credit{.paces_ranges = needs.range_batch_rows.has_value()};
    const AttemptSpec spec{plan_, fitted, options_, number, host_pool_ ? &*host_pool_ : nullptr, credit};
    std::unique_ptr<Attempt> attempt =
        start_attempt(spec, {checkpoint_store_, catches_up, interruptions_, status_publisher_, unseen_file_notices_,
                             fault_injector_ ? &*fault_injector_ : nullptr});
    Figures figures = attempt->run(account_.value());
    if (attempt->suspended()) {
      attempt.reset();
      if (interruptions_.suspending()) return suspend(std::move(figures));
      checkpoint_store_->end_catch_up();
      dismiss_hosts(Outcome::Again);
      return std::nullopt;
    }
    report(figures);
    attempt->commit();
    attempt.reset();
    const bool is_kept = checkpoint_store_ != nullptr && checkpoint_store_->is_draining();
    if (checkpoint_store_ != nullptr) is_kept ? checkpoint_store_->keep_drained() : checkpoint_store_->finish();
    figures.drained = interruptions_.draining();
    dismiss_hosts(is_kept && interruptions_.stopping() ? Outcome::Again : Outcome::Finished);
    return figures;
  }

  void recover(const WorkerLost& lost) {
    interruptions_.check();
    if (interruptions_.suspending()) {
      warn(lost.what_happened + "; the job is suspended at its last checkpoint");
      throw SuspendAtOnce();
    }
    if (fault_injector_ && fault_injector_->has_struck()) {
      restarts_.excuse(lost);
    } else {
      restarts_.allow(lost, checkpoint_store_->committed(), interruptions_.live());
    }
    status_publisher_.note_restart();
    dismiss_hosts(Outcome::Again);
    interruptions_.check_between_attempts();
    if (host_pool_ && options_.launcher == Launcher::Slurm && interruptions_.draining()) {
      // An srun that gets SIGTERM kills its step, and Slurm starts no other in a job that it is ending.
      host_pool_.reset();
      compile(std::nullopt);
    }
  }

  Figures suspend(Figures figures) {
    status_publisher_.note_draining();
    checkpoint_store_->suspend([this] { interruptions_.check(); });
    report(figures);
    dismiss_hosts(Outcome::Again);
    return figures;
  }

  void report(Figures& figures) {
    if (fault_injector_) fault_injector_->finish(figures.rows_read);
    figures.restarts = restarts_.count();
    if (checkpoint_store_ != nullptr) figures.checkpoints = checkpoint_store_->costs();
    if (before_commit_) before_commit_(figures);
  }

  void dismiss_hosts(Outcome outcome) {
    awaits_hosts_ = false;
    if (host_pool_) host_pool_->dismiss(outcome);
  }

  plan::Plan plan_;
  const io::Bindings bindings_;  ///< As the hosts need them.
  const Options& options_;
  const Compile& compile_;
  checkpoint::CheckpointStore* checkpoint_store_;
  const BeforeCommit& before_commit_;
  std::optional<FaultInjector> fault_injector_;
  Interruptions interruptions_;
  StatusPublisher status_publisher_;
  UnseenFileNotices unseen_file_notices_;
  bool awaits_hosts_ = false;
  std::optional<HostPool> host_pool_;
  std::optional<plan::Cpu> target_;
  std::optional<Account> account_;  ///< From the first attempt.
  Restarts restarts_;
};

}  // namespace

Figures run(plan::Plan plan, const io::Bindings& bindings, const Options& options, const Compile& compile,
            checkpoint::CheckpointStore* checkpoint_store, const BeforeCommit& before_commit) {
  return Launch(std::move(plan), bindings, options, compile, checkpoint_store, before_commit).run();
}

void release_hosts(const Options& options) {
  if (options.launcher == Launcher::Kubernetes) HostPool(options, [] {}).announce_finished();
}

}  // namespace cleave::launch
