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
#include "runtime/launch/local/memory_share.hpp"
#include "runtime/launch/signals.hpp"
#include "runtime/launch/status/progress_line.hpp"
#include "runtime/launch/status/status_publisher.hpp"
#include "runtime/launch/worker_set.hpp"
#include "runtime/worker/meter.hpp"

namespace cleave::launch {
namespace {

constexpr std::size_t max_restarts_in_a_row = 3;
/// A live job has no such bound, since it may run for any time.
constexpr std::size_t max_restarts = 20;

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

/// What the ending signals ask of a job, through all its attempts. Until `hold`, they end the process at once.
class Interruptions {
 public:
  explicit Interruptions(bool live) : live_(live) {}

  const HeldSignals& hold() { return held_ ? *held_ : held_.emplace(); }

  /// The first signal drains a live job. Throws Aborted for any other.
  void check() {
    if (held_) held_->check([this] { return live_ && !std::exchange(draining_, true); });
  }

  [[nodiscard]] bool live() const { return live_; }
  [[nodiscard]] bool draining() const { return draining_; }

 private:
  bool live_;
  bool draining_ = false;
  std::optional<HeldSignals> held_;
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
    return {in_all, busy.reading * running, busy.writing * running, std::max(in_all - in_loop, 0.0),
            earlier_bytes_ + bytes_};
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
  Attempt(const AttemptSpec& spec, checkpoint::CheckpointStore* checkpoint_store, Interruptions& interruptions,
          StatusPublisher& status_publisher, UnseenFileNotices& unseen_file_notices, FaultInjector* fault_injector)
      : worker_set_(spec),
        coordinator_(spec.plan, spec.bindings, worker_set_.network(), wake_, spec.credit, checkpoint_store,
                     shared_pages(spec)),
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
    if (interruptions_.draining()) status_publisher_.note_draining();
    if (coordinator_.has_restored()) status_publisher_.note_running();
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
    if (interruptions_.draining() && !std::exchange(inputs_stopped_, true)) coordinator_.stop_live_inputs();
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

/// Counts the restarts of a job that takes checkpoints.
class Restarts {
 public:
  [[nodiscard]] std::size_t count() const { return count_ + injected_; }

  /// Warns of one that an injected fault has caused, of which there may be any number.
  void excuse(const WorkerLost& lost) {
    ++injected_;
    announce(lost);
  }

  /// Warns of one more, or throws Aborted if that would be too many.
  void allow(const WorkerLost& lost, std::size_t checkpoints, bool live) {
    if (std::exchange(checkpoints_, checkpoints) != checkpoints) in_a_row_ = 0;
    const bool stuck = in_a_row_ == max_restarts_in_a_row;
    if (stuck || (!live && count_ == max_restarts)) {
      throw Aborted(fmt::format("{}\nThe job was restarted {} times{}; cure the cause, and go on with --resume",
                                lost.what(), stuck ? in_a_row_ : count_, stuck ? " without a new checkpoint" : ""));
    }
    ++in_a_row_;
    ++count_;
    announce(lost);
  }

 private:
  static void announce(const WorkerLost& lost) {
    warn(fmt::format("{}; restarting from the last checkpoint", lost.what_happened));
  }

  std::size_t count_ = 0;
  std::size_t injected_ = 0;
  std::size_t in_a_row_ = 0;
  std::size_t checkpoints_ = 0;  ///< Committed before the last restart.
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

}  // namespace

Figures run(plan::Plan plan, const io::Bindings& bindings, const Options& options, const Compile& compile,
            checkpoint::CheckpointStore* checkpoint_store, const BeforeCommit& before_commit) {
  const io::Bindings on_hosts = fit_to_hosts(bindings, plan, options);
  std::optional<FaultInjector> fault_injector;
  if (options.faults) fault_injector.emplace(*options.faults, plan, options.hosts, checkpoint_store);
  Interruptions interruptions(bindings.is_live());
  StatusPublisher status_publisher(options, plan, bindings, checkpoint_store);
  UnseenFileNotices unseen_file_notices;
  std::optional<HostPool> host_pool;
  if (options.launcher == Launcher::Local) {
    compile(plan, std::nullopt);
  } else {
    host_pool.emplace(options, [&] { interruptions.check(); });
  }
  std::optional<plan::Cpu> target;
  Account account;
  Restarts restarts;
  for (std::size_t number = 0;; ++number) {
    try {
      const FaultInjector::Needs needs = fault_injector ? fault_injector->begin_attempt() : FaultInjector::Needs();
      if (host_pool) {
        const plan::Cpu common = host_pool->connect(plan, needs.busy_host);
        if (std::exchange(target, common) != common) compile(plan, common);
      }
      io::Bindings fitted = on_hosts;
      if (!fitted.batch_rows) fitted.batch_rows = needs.range_batch_rows;
      const worker::Credit credit{.paces_ranges = needs.range_batch_rows.has_value()};
      const AttemptSpec spec{plan, fitted, options, number, host_pool ? &*host_pool : nullptr, credit};
      std::optional<Attempt> attempt(std::in_place, spec, checkpoint_store, interruptions, status_publisher,
                                     unseen_file_notices, fault_injector ? &*fault_injector : nullptr);
      Figures figures = attempt->run(account);
      if (fault_injector) fault_injector->finish(figures.rows_read);
      figures.restarts = restarts.count();
      if (checkpoint_store != nullptr) figures.checkpoints = checkpoint_store->costs();
      if (before_commit) before_commit(figures);
      attempt->commit();
      attempt.reset();
      if (checkpoint_store != nullptr)
        interruptions.draining() ? checkpoint_store->suspend() : checkpoint_store->finish();
      figures.drained = interruptions.draining();
      if (host_pool)
        host_pool->dismiss(figures.drained && checkpoint_store != nullptr ? Outcome::Again : Outcome::Finished);
      return figures;
    } catch (const Interrupted&) {
      // An evicted launcher is replaced, and the pods stay for the next.
      if (host_pool && checkpoint_store != nullptr) host_pool->dismiss(Outcome::Again);
      throw;
    } catch (const checkpoint::Distrusted&) {
      if (host_pool) host_pool->dismiss(Outcome::Again);
    } catch (const WorkerLost& lost) {
      if (checkpoint_store == nullptr || (fault_injector && fault_injector->has_ended_run())) throw;
      if (fault_injector && fault_injector->has_struck()) {
        restarts.excuse(lost);
      } else {
        restarts.allow(lost, checkpoint_store->committed(), interruptions.live());
      }
      status_publisher.note_restart();
      if (host_pool) host_pool->dismiss(Outcome::Again);
      interruptions.check();
      if (host_pool && options.launcher == Launcher::Slurm && interruptions.draining()) {
        // An srun that gets SIGTERM kills its step, and Slurm starts no other in a job that it is ending.
        host_pool.reset();
        compile(plan, std::nullopt);
      }
    }
  }
}

void release_hosts(const Options& options) {
  if (options.launcher == Launcher::Kubernetes) HostPool(options, [] {}).announce_finished();
}

}  // namespace cleave::launch
