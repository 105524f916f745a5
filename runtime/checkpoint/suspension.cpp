#include "runtime/checkpoint/suspension.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <utility>

namespace cleave::checkpoint {
namespace {

/// Waits for sources and sinks outside an attempt, for as long as their wakes show that they get on.
class Patience {
 public:
  using Clock = std::chrono::steady_clock;

  /// It may outlive this.
  [[nodiscard]] io::Wake wake() const {
    return [state = state_] {
      const std::lock_guard lock(state->mutex);
      state->woken = true;
      state->changed.notify_all();
    };
  }

  /// Calls `is_done` after each wake, and every so often. Gives up once there has been no wake for `silence`, or after
  /// `longest`.
  void wait_until(const std::function<bool()>& is_done, Clock::duration silence, Clock::duration longest) const {
    constexpr std::chrono::milliseconds glance(50);
    const Clock::time_point began = Clock::now();
    for (Clock::time_point heard = began; !is_done();) {
      if (Clock::now() - heard > silence || Clock::now() - began > longest) return;
      std::unique_lock lock(state_->mutex);
      state_->changed.wait_for(lock, glance, [this] { return state_->woken; });
      if (std::exchange(state_->woken, false)) heard = Clock::now();
    }
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    bool woken = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace

void take_last_rows(const std::vector<std::unique_ptr<Journal>>& journals, const std::function<void()>& check) {
  const Patience patience;
  for (const auto& journal : journals) {
    if (journal) journal->stop(patience.wake());
  }
  const auto has_all = [&] {
    check();
    bool all = true;
    for (const auto& journal : journals) all &= !journal || journal->take_arrived();
    return all;
  };
  // A source bounds its own last read.
  constexpr auto for_ever = Patience::Clock::duration::max();
  patience.wait_until(has_all, for_ever, for_ever);
  for (const auto& journal : journals) {
    if (journal) journal->write_out();
  }
}

void deliver_last_rows(Outputs& outputs, const std::function<void()>& check) {
  const Patience patience;
  outputs.suspend(patience.wake());
  std::vector<std::string> behind;
  const auto has_all = [&] {
    check();
    return (behind = outputs.deliver()).empty();
  };
  patience.wait_until(has_all, std::chrono::seconds(3), std::chrono::seconds(15));
  for (const std::string& sink : behind) {
    warn((sink == "-" ? "<stdout>" : sink) + ": rows were still waiting for a reader; they come after `--resume`");
  }
}

}  // namespace cleave::checkpoint
