#pragma once

// SIGINT, SIGTERM and SIGHUP are the ending signals. Under `nohup`, SIGHUP stays ignored.

#include <csignal>
#include <functional>
#include <utility>
#include <vector>

namespace cleave::launch {

/// For a command's `main`: an ending signal prints one message and exits with status 1, and SIGPIPE is ignored.
void exit_on_ending_signals();

/// For a child, which leaves them to its parent. Safe between fork and exec.
void ignore_ending_signals();

/// While it lasts, this thread launches as a guest in another program's process. It leaves the signals, limits and
/// allocator alone, keeps the host's descriptors from its children, and ends its run once `stop` is readable.
class Guest {
 public:
  explicit Guest(int stop);
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest();

  [[nodiscard]] static bool is_this_thread();
};

/// Holds the ending signals back while there is something to tidy. One that `check` has not taken is raised again at
/// the end, so they may nest. For a Guest, its `stop` stands in for them.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  /// Readable once a signal has come.
  [[nodiscard]] int descriptor() const;
  /// Throws Interrupted if one has, unless `take` returns true for it.
  void check(const std::function<bool(int signal)>& take = {}) const;

 private:
  std::vector<std::pair<int, struct sigaction>> previous_;
};

}  // namespace cleave::launch
