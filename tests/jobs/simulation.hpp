#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

#include "planner/plan/plan.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/coordinator/coordinator.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/worker/worker.hpp"
#include "tests/jobs/simulated_network.hpp"

namespace cleave::tests {

/// The job can take no further step, or takes them without end.
struct Stuck : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What befalls one attempt at a recoverable job. Times are counted in the steps of all its processes.
struct Fate {
  checkpoint::CheckpointStore* checkpoint_store = nullptr;
  std::size_t checkpoint_every = 0;  ///< On average; 0 is never.
  std::optional<std::size_t> crash_at{};
  std::optional<std::size_t> crash_after_checkpoints{};
  bool even_pace = false;  ///< No process or channel is slow, so little gets done between two checkpoints.
  bool drains = false;     ///< Its live inputs are stopped at once, and so end after what their files hold.
  std::size_t hosts =
      0;  ///< The workers fill this many in order, and the launcher has its own. 0 leaves it to the seed.
  /// How a worker opens the checkpoint folder. Without it, the seed may keep the folder from some hosts.
  std::function<std::unique_ptr<io::FileStore>(std::size_t worker, const std::string& place)> open_folder{};
  std::uint64_t blind_hosts = 0;  ///< A bit for each host, modulo 64, that sees none of the input files.
  /// Is called now and then, and whenever the job has nothing left to do. True: it has given the job work.
  std::function<bool(bool idle)> feed{};
};

struct Simulated {
  std::size_t steps = 0;
  std::optional<io::Dropped> dropped{};  ///< Unless it crashed.
  bool dismissed = false;                ///< It crashed when no worker was left to lose.
  Load load{};
  worker::Progress progress{};  ///< Unless it crashed.
};

/// Runs a compiled plan's workers and coordinator on this thread, over an in-memory network, and commits the outputs.
/// The seed decides which processes share a host, and how fast each process and each channel is. A process
/// that reports no work is not stepped again until a message or a wake reaches it. Throws Stuck, and as the job does.
Simulated simulate(const plan::Plan& plan, const io::Bindings& bindings, worker::Credit credit, std::uint64_t seed,
                   const Fate& fate = {});

}  // namespace cleave::tests
