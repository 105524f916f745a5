#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "planner/plan/layout.hpp"
#include "runtime/launch/child.hpp"
#include "runtime/launch/control.hpp"
#include "runtime/worker/worker.hpp"

namespace cleave::launch {

/// Silence is counted in the launcher's ticks, not by the clock, so time for which the whole job was suspended does
/// not count.
inline constexpr std::chrono::milliseconds tick_period{250};

/// The workers of one run: starts them, and judges whether one is lost.
class Crew {
 public:
  /// Starts every worker and sends it its assignment.
  Crew(const plan::Plan& plan, const io::Bindings& bindings, const Options& options);
  ~Crew();

  /// The launcher's end of the dataflow's network.
  transport::SocketNetwork& network() { return *network_; }
  /// Readable when it is time to `listen`.
  [[nodiscard]] int descriptor() const { return control_->descriptor(); }
  /// Takes in what the workers have said. Throws the failure that one reports.
  void listen();
  /// Call once every `tick_period`. Throws Aborted for a lost worker.
  void tick();
  /// A later tick throws for this, unless it finds the cause.
  void note_disconnected(transport::Peer peer);
  /// Ends the workers that are still there.
  std::vector<WorkerFigures> finish(const std::vector<worker::Counters>& counters);

 private:
  struct Health {
    bool started = false;
    int silent_ticks = 0;
    int unexcused_ticks = 0;  ///< Those of them at which the machine was not crowded.
    std::optional<int> disconnected_ticks;
  };

  [[nodiscard]] bool silent_too_long(std::size_t worker) const;
  void hear(transport::Peer from, const Status& status);
  [[nodiscard]] std::string name(std::size_t worker) const;
  [[noreturn]] void lose(std::size_t worker, std::string_view how) const;

  const plan::Plan& plan_;
  plan::Layout layout_;
  std::string host_;
  std::deque<Child> children_;
  std::vector<Health> health_;
  std::optional<transport::SocketNetwork> control_;
  std::optional<transport::SocketNetwork> network_;
};

}  // namespace cleave::launch
