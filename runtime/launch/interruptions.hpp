#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "runtime/launch/launch.hpp"
#include "runtime/launch/signals.hpp"

namespace cleave::launch {

/// Unwinds a job that is to be suspended, and has no workers that could take a checkpoint.
struct SuspendAtOnce {};

/// What the ending signals ask of a job, through all its attempts. Until `hold`, they end the process at once. A live
/// job with checkpoints holds them from the start.
class Interruptions {
 public:
  Interruptions(const Options& options, bool live, bool has_checkpoints);

  const HeldSignals& hold() { return held_ ? *held_ : held_.emplace(); }

  /// The first signal stops a live job. Throws Aborted for any other.
  void check();
  /// The same while there are no workers, so it throws SuspendAtOnce too.
  void check_between_attempts();
  /// For work between attempts that throws Interrupted for a signal, such as compiling. A job that drains does it
  /// again.
  void see_through(const std::function<void()>& work);

  [[nodiscard]] bool live() const { return live_; }
  [[nodiscard]] bool stopping() const { return stopped_.has_value(); }
  [[nodiscard]] bool draining() const { return stopping() && !suspends_; }
  [[nodiscard]] bool suspending() const { return stopping() && suspends_; }
  /// The job has had its time to pass on the rows that had arrived.
  [[nodiscard]] bool overdue() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// False if the signal is to end the job.
  bool take(int signal);

  bool live_;
  bool keeps_rows_;
  bool suspends_;
  bool repeats_sigterm_;
  std::optional<Clock::time_point> stopped_;
  std::optional<HeldSignals> held_;
};

}  // namespace cleave::launch
