#pragma once

#include <string>
#include <vector>

#include "runtime/coordinator/coordinator.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/status/socket_clients.hpp"

namespace cleave::launch {

/// What the launcher knows of a job that outlasts its attempts.
struct History {
  double seconds = 0;
  std::size_t checkpoints = 0;
  std::size_t restarts = 0;
  checkpoint::Usage usage{};
  std::vector<SocketClients> clients{};
};

/// In the text format of Prometheus. Workers that have not answered yet are left out. Hot keys are those of the
/// present `attempt`, as are the `processes`.
std::string format_metrics(const plan::Plan& plan, const worker::Progress& totals,
                           const std::vector<worker::Counters>& attempt, const std::vector<WorkerFigures>& processes,
                           const History& history);

}  // namespace cleave::launch
