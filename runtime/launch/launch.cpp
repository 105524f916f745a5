// The launcher's event loop, and the attempts that it makes at a job.

#include "runtime/launch/launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <filesystem>
#include <memory>

#include "planner/deploy/placement.hpp"
#include "runtime/coordinator/coordinator.hpp"
#include "runtime/launch/faults/fault_injector.hpp"
#include "runtime/launch/interruptions.hpp"
#include "runtime/launch/local/memory_share.hpp"
#include "runtime/launch/restarts.hpp"
#include "runtime/launch/status/progress_line.hpp"
#include "runtime/launch/status/status_publisher.hpp"
#include "runtime/launch/worker_set.hpp"
#include "runtime/worker/meter.hpp"

namespace cleave::launch {
namespace {

/// Wakes the loop when a borrowed descriptor is readable.
class Watch {
 public:
  Watch(asio::io_context& context, int descriptor) : stream_(context, descriptor) {}
  ~Watch() { stream_.release(); }

  /// True at first, and then if the descriptor has been readable since the last call. Watches again.
  bool renew() {
    if (std::exchange(waiting_, true)) return false;
    stream_.async_wait(asio::posix::stream_descriptor::wait_read, [this](std::error_code) { waiting_ = false; });
    return true;
  }

 private:
  asio::posix::stream_descriptor stream_;
  bool waiting_ = false;
};

/// Wakes the loop a period after the last tick was taken, so that ticks never come in a burst.
class Ticker {
 public:
  Ticker(asio::io_context& context, std::chrono::microseconds period) : timer_(context), period_(period) { start(); }

  bool take() {
    if (!std::exchange(due_, false)) return false;
    start();
    return true;
  }

  void set_period(std::chrono::microseconds period) {
    period_ = period;
    start();
  }

 private:
  void start() {
    timer_.expires_after(period_);
    timer_.async_wait([this](std::error_code cancelled) { due_ |= !cancelled; });
  }

  asio::steady_timer timer_;
  std::chrono::microseconds period_;
  bool due_ = false;
};

/// The launcher's CPU time and data from now on. It belongs to the thread of the event loop.
class Account {
 public:
  void begin_attempt() { earlier_bytes_ += std::exchange(bytes_, 0); }
  void note(const worker::Progress& progress) { bytes_ = progress.launcher_data_bytes; }

  [[nodiscard]] LauncherFigures close(const worker::BusyTime& busy) const {
    const double in_loop = worker::thread_cpu_seconds() - thread_;
    const double in_all = worker::process_cpu_seconds() - process_;
    // Busy time is wall time, so it includes waits for a core. This scales it to CPU time.
    const double running = busy.total > in_loop ? in_loop / busy.total : 1;
    return {.cpu_seconds = in_all, .writing_seconds = busy.writing * running, .data_bytes = earlier_bytes_ + bytes_};
  }

 private:
  double process_ = worker::process_cpu_seconds();
  double thread_ = worker::thread_cpu_seconds();
  std::uint64_t earlier_bytes_ = 0;
  std::uint64_t bytes_ = 0;  ///< Of this attempt.
};

/// Says that a host does not see an input, or cannot write an output: each once in all the attempts.
class UnseenFileNotices {
 public:
  void update(const worker::Progress& progress, const WorkerSet& worker_set) {
    const auto give = [&](const std::optional<worker::UnseenFile>& unseen, bool& given, std::string_view trouble) {
      if (!unseen || std::exchange(given, true)) return;
      warn(fmt::format("{}: host {} {} for it and any host like it; that is slower than a shared file system",
                       unseen->file, worker_set.host_of(unseen->worker), trouble));
    };
    give(progress.unseen_input, of_input_, "does not see this very file, so the launcher reads");
    give(progress.unseen_output, of_output_, "cannot write in this very folder, so the launcher writes");
  }

 private:
  bool of_input_ = false;
  bool of_output_ = false;
};

/// Nodes write to a draft that has no name, as local workers do, since they die with the launcher and could not remove
/// it.
std::optional<io::Units> shared_pages(const AttemptSpec& spec) {
  if (spec.host_pool == nullptr || spec.options.launcher == Launcher::Nodes) return std::nullopt;
  return io::largest_pages;
}

/// One set of workers, from their start until the outputs are committed or something is thrown.
class Attempt {
 public:
  Attempt(const AttemptSpec& spec, checkpoint::CheckpointStore* checkpoint_store, bool catches_up,
          Interruptions& interruptions, StatusPublisher& status_publisher, UnseenFileNotices& unseen_file_notices,
          FaultInjector* fault_injector)
      : worker_set_(spec),
        coordinator_(spec.plan, spec.bindings, worker_set_.network(), wake_, spec.credit, checkpoint_store,
                     shared_pages(spec)),
        checkpoint_store_(checkpoint_store),
        catches_up_(catches_up),
        interruptions_(interruptions),
        status_publisher_(status_publisher),
        unseen_file_notices_(unseen_file_notices),
        fault_injector_(fault_injector),
        progress_line_(spec.options.progress, spec.bindings) {
    if (checkpoint_store != nullptr) checkpoint_ticker_.emplace(*context_, spec.options.checkpoint_period);
    if (fault_injector != nullptr) fault_watch_.emplace(*context_, fault_injector->descriptor());
  }

  Figures run(Account& account) {
    account.begin_attempt();
    while (!coordinator_.done()) {
      supervise();
      if (advance() || coordinator_.done()) {
        context_->poll();
      } else {
        context_->run_one();
      }
      account.note(coordinator_.progress());
    }
    const worker::Progress& progress = coordinator_.progress();
    Figures figures{progress.dropped, worker_set_.finish(progress.workers)};
    interruptions_.check();
    figures.counters = progress.workers;
    figures.rows_read = progress.rows_read;
    figures.launcher = account.close(coordinator_.busy_time());
    return figures;
  }

  [[nodiscard]] bool suspended() const { return coordinator_.suspended(); }
  void commit() { coordinator_.commit(); }

 private:
  /// Steps the coordinator. Returns false if the loop may sleep until an event.
  bool advance() {
    if (coordinator_.step()) return true;
    if (coordinator_.dismissed()) return false;
    if (worker_set_.network().ready()) return true;
    data_watch_.renew();
    return false;
  }

  void supervise() {
    interruptions_.check();
    signal_watch_.renew();
    if (interruptions_.stopping()) status_publisher_.note_draining();
    // No checkpoint is to come: either nothing has changed since the last, or only the sinks are waited for.
    const bool takes_rows = coordinator_.has_restored() && !coordinator_.dismissed();
    if (interruptions_.suspending() && interruptions_.overdue() && !takes_rows) throw SuspendAtOnce();
    if (coordinator_.has_restored() && !catches_up_) status_publisher_.note_running();
    unseen_file_notices_.update(coordinator_.progress(), worker_set_);
    const bool ticked = ticker_.take();
    if (ticked) progress_line_.show(coordinator_.progress());
    if (coordinator_.dismissed()) return status_publisher_.serve(coordinator_, worker_set_, ticked);
    prompt(ticked);
    if (control_watch_.renew() || ticked) worker_set_.listen();
    if (ticked) worker_set_.tick();
    if (fault_injector_ != nullptr) inject_faults();
  }

  void inject_faults() {
    if (fault_watch_->renew()) fault_injector_->aim(coordinator_);
    if (fault_injector_->step(coordinator_, worker_set_)) ticker_.set_period(hurried_period);
  }

  /// Passes on to the coordinator what signals and clocks ask of it.
  void prompt(bool ticked) {
    if (interruptions_.suspending()) checkpoint_store_->note_suspension();
    if (interruptions_.suspending() || catches_up_) {
      coordinator_.suspend(interruptions_.overdue());
    } else if (interruptions_.draining() && !std::exchange(inputs_stopped_, true)) {
      coordinator_.stop_live_inputs();
    }
    if (ticked && progress_line_.enabled()) coordinator_.ask_round();
    status_publisher_.serve(coordinator_, worker_set_, ticked);
    if (checkpoint_ticker_ && checkpoint_ticker_->take() && !coordinator_.reading_paused())
      coordinator_.ask_checkpoint();
  }

  WorkerSet worker_set_;
  /// Shared with `wake_`, which a thread that is stuck in a read may hold for longer than the attempt lasts.
  std::shared_ptr<asio::io_context> context_ = std::make_shared<asio::io_context>();
  io::Wake wake_ = [context = context_] { asio::post(*context, [] {}); };
  worker::Coordinator coordinator_;
  checkpoint::CheckpointStore* checkpoint_store_;
  bool catches_up_;
  Interruptions& interruptions_;
  StatusPublisher& status_publisher_;
  UnseenFileNotices& unseen_file_notices_;
  FaultInjector* fault_injector_;
  ProgressLine progress_line_;
  Watch signal_watch_{*context_, interruptions_.hold().descriptor()};
  Watch control_watch_{*context_, worker_set_.descriptor()};
  Watch data_watch_{*context_, worker_set_.network().descriptor()};
  std::optional<Watch> fault_watch_;
  Ticker ticker_{*context_, tick_period};
  std::optional<Ticker> checkpoint_ticker_;
  bool inputs_stopped_ = false;
};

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
    std::optional<Attempt> attempt(std::in_place, spec, checkpoint_store_, catches_up, interruptions_,
                                   status_publisher_, unseen_file_notices_,
                                   fault_injector_ ? &*fault_injector_ : nullptr);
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
