// The launcher's event loop.

#include "runtime/launch/attempt.hpp"

#include <fmt/format.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <chrono>
#include <optional>
#include <string_view>

#include "runtime/launch/status/progress_line.hpp"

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

/// Nodes write to a draft that has no name, as local workers do, since they die with the launcher and could not remove
/// it.
std::optional<io::Units> shared_pages(const AttemptSpec& spec) {
  if (spec.host_pool == nullptr || spec.options.launcher == Launcher::Nodes) return std::nullopt;
  return io::largest_pages;
}

class EventLoop final : public Attempt {
 public:
  EventLoop(const AttemptSpec& spec, const Supervision& supervision)
      : worker_set_(spec),
        coordinator_(spec.plan, spec.bindings, worker_set_.network(), wake_, spec.credit, supervision.checkpoint_store,
                     shared_pages(spec)),
        checkpoint_store_(supervision.checkpoint_store),
        catches_up_(supervision.catches_up),
        interruptions_(supervision.interruptions),
        status_publisher_(supervision.status_publisher),
        unseen_file_notices_(supervision.unseen_file_notices),
        fault_injector_(supervision.fault_injector),
        progress_line_(spec.options.progress, spec.bindings) {
    if (checkpoint_store_ != nullptr) checkpoint_ticker_.emplace(*context_, spec.options.checkpoint_period);
    if (fault_injector_ != nullptr) fault_watch_.emplace(*context_, fault_injector_->descriptor());
  }

  Figures run(Account& account) override {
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

  [[nodiscard]] bool suspended() const override { return coordinator_.suspended(); }
  void commit() override { coordinator_.commit(); }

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

}  // namespace

LauncherFigures Account::close(const worker::BusyTime& busy) const {
  const double in_loop = worker::thread_cpu_seconds() - thread_;
  const double in_all = worker::process_cpu_seconds() - process_;
  // Busy time is wall time, so it includes waits for a core. This scales it to CPU time.
  const double running = busy.total > in_loop ? in_loop / busy.total : 1;
  return {.cpu_seconds = in_all, .writing_seconds = busy.writing * running, .data_bytes = earlier_bytes_ + bytes_};
}

void UnseenFileNotices::update(const worker::Progress& progress, const WorkerSet& worker_set) {
  const auto give = [&](const std::optional<worker::UnseenFile>& unseen, bool& given, std::string_view trouble) {
    if (!unseen || std::exchange(given, true)) return;
    warn(fmt::format("{}: host {} {} for it and any host like it; that is slower than a shared file system",
                     unseen->file, worker_set.host_of(unseen->worker), trouble));
  };
  give(progress.unseen_input, of_input_, "does not see this very file, so the launcher reads");
  give(progress.unseen_output, of_output_, "cannot write in this very folder, so the launcher writes");
}

std::unique_ptr<Attempt> start_attempt(const AttemptSpec& spec, const Supervision& supervision) {
  return std::make_unique<EventLoop>(spec, supervision);
}

}  // namespace cleave::launch
