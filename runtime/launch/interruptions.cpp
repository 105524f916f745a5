#include "runtime/launch/interruptions.hpp"

namespace cleave::launch {

Interruptions::Interruptions(const Options& options, bool live, bool has_checkpoints)
    : live_(live),
      keeps_rows_(live && has_checkpoints),
      suspends_(keeps_rows_ && options.on_stop == OnStop::Suspend),
      // Both Slurm and the batch script may send one.
      repeats_sigterm_(keeps_rows_ && options.launcher == Launcher::Slurm) {
  if (keeps_rows_) hold();
}

bool Interruptions::take(int signal) {
  if (!live_ || signal == SIGHUP) return false;
  if (stopped_) return repeats_sigterm_ && signal == SIGTERM;
  stopped_ = Clock::now();
  return true;
}

void Interruptions::check() {
  if (held_) held_->check([this](int signal) { return take(signal); });
}

void Interruptions::check_between_attempts() {
  check();
  if (suspending()) throw SuspendAtOnce();
}

void Interruptions::see_through(const std::function<void()>& work) {
  while (true) {
    check_between_attempts();
    try {
      return work();
    } catch (const Interrupted& interrupted) {
      if (!keeps_rows_ || !take(interrupted.signal)) throw;
    }
  }
}

bool Interruptions::overdue() const {
  constexpr std::chrono::seconds allowed(5);
  return stopped_ && Clock::now() - *stopped_ >= allowed;
}

}  // namespace cleave::launch
