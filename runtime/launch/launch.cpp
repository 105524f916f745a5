// The launcher's event loop.

#include "runtime/launch/launch.hpp"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <memory>

#include "runtime/launch/crew.hpp"
#include "runtime/launch/progress_line.hpp"
#include "runtime/launch/signals.hpp"
#include "runtime/worker/coordinator.hpp"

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

/// Wakes the loop a `tick_period` after the last tick was taken, so that ticks never come in a burst.
class Ticker {
 public:
  explicit Ticker(asio::io_context& context) : timer_(context) { start(); }

  bool take() {
    if (!std::exchange(due_, false)) return false;
    start();
    return true;
  }

 private:
  void start() {
    timer_.expires_after(tick_period);
    timer_.async_wait([this](std::error_code) { due_ = true; });
  }

  asio::steady_timer timer_;
  bool due_ = false;
};

class Launcher {
 public:
  Launcher(const plan::Plan& plan, const io::Bindings& bindings, const Options& options)
      : crew_(plan, bindings, options),
        coordinator_(plan, bindings, crew_.network(), wake_),
        progress_line_(options.progress, bindings) {}

  Figures run() {
    while (!coordinator_.done()) {
      supervise();
      if (advance() || coordinator_.done()) {
        context_->poll();
      } else {
        context_->run_one();
      }
    }
    const worker::Progress& progress = coordinator_.progress();
    Figures figures{progress.dropped, crew_.finish(progress.workers)};
    signals_.check();
    coordinator_.commit();
    return figures;
  }

 private:
  /// False: it is safe to sleep.
  bool advance() {
    if (disconnected_) return false;
    try {
      if (coordinator_.step()) return true;
      if (coordinator_.dismissed()) return false;
      if (crew_.network().ready()) return true;
      data_watch_.renew();
    } catch (const transport::PeerLost& lost) {
      note(lost);
    }
    return false;
  }

  void supervise() {
    // The first signal drains a live job, and a second fails it.
    signals_.check([this] { return !std::exchange(draining_, true) && coordinator_.stop_live_inputs(); });
    signal_watch_.renew();
    const bool ticked = ticker_.take();
    if (ticked) progress_line_.show(coordinator_.progress());
    if (coordinator_.dismissed() && !disconnected_) return;
    try {
      if (ticked && !disconnected_ && progress_line_.enabled()) coordinator_.ask_round();
      if (control_watch_.renew() || ticked) crew_.listen();
    } catch (const transport::PeerLost& lost) {
      note(lost);
    }
    if (ticked) crew_.tick();
  }

  /// The coordinator may be in the middle of a step, so it takes no more. The crew ends the run.
  void note(const transport::PeerLost& lost) {
    disconnected_ = true;
    crew_.note_disconnected(lost.peer);
  }

  Crew crew_;
  /// Shared with `wake_`, which a thread that is stuck in a read may hold for longer than the run lasts.
  std::shared_ptr<asio::io_context> context_ = std::make_shared<asio::io_context>();
  io::Wake wake_ = [context = context_] { asio::post(*context, [] {}); };
  worker::Coordinator coordinator_;
  HeldSignals signals_;
  ProgressLine progress_line_;
  Watch signal_watch_{*context_, signals_.descriptor()};
  Watch control_watch_{*context_, crew_.descriptor()};
  Watch data_watch_{*context_, crew_.network().descriptor()};
  Ticker ticker_{*context_};
  bool disconnected_ = false;
  bool draining_ = false;
};

}  // namespace

Figures run(const plan::Plan& plan, const io::Bindings& bindings, const Options& options) {
  return Launcher(plan, bindings, options).run();
}

}  // namespace cleave::launch
