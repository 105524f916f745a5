#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/deploy/hosts.hpp"
#include "planner/ir/error.hpp"
#include "planner/plan/cpu.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/checkpoint/cost.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/worker/counters.hpp"

namespace cleave::checkpoint {
class CheckpointStore;
}

namespace cleave::launch {

/// The run was ended from outside, by a signal or a lost worker. It says nothing of the program or its data.
struct Aborted : RunError {
  using RunError::RunError;
};

/// The run was ended by a signal.
struct Interrupted : Aborted {
  Interrupted(const std::string& message, int number) : Aborted(message), signal(number) {}
  int signal;
};

enum class Launcher : std::uint8_t { Local, Ssh, Slurm, Kubernetes, Nodes };

/// What SIGINT and SIGTERM do to a live job that takes checkpoints. Any other live job drains.
enum class OnStop : std::uint8_t { Suspend, Drain };

class FaultSchedule;

struct Options {
  std::string worker_binary{};  ///< Empty for this one.
  bool progress = false;        ///< Show a progress line, if standard error is a terminal that the outputs leave alone.
  Launcher launcher = Launcher::Local;
  std::vector<deploy::Host> hosts{};  ///< At least one, unless the launcher is local.
  std::string ssh = "ssh";            ///< A path, or a shell command that takes more arguments.
  std::string listen{};               ///< ADDRESS[:PORT], or empty for the address that faces the hosts.
  std::chrono::microseconds checkpoint_period = std::chrono::seconds(10);
  std::string status{};                     ///< The HOST:PORT at which to serve metrics and a live page, or empty.
  std::function<void()> ready{};            ///< Called once, when every port is open and the job first takes rows.
  std::shared_ptr<FaultSchedule> faults{};  ///< To inject, if any.
  OnStop on_stop = OnStop::Suspend;
};

struct WorkerFigures {
  std::string location;
  std::size_t member = 0;
  std::size_t shard = 0;
  std::string host;
  std::int64_t pid = 0;
  std::uint64_t rows_in = 0;
  std::uint64_t bytes_sent = 0;
  double cpu_seconds = 0;
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t spilled_bytes = 0;
};

/// The launcher's own work, from the start of the first attempt.
struct LauncherFigures {
  double cpu_seconds = 0;
  double writing_seconds = 0;    ///< The part of that for receiving and merging outputs.
  std::uint64_t data_bytes = 0;  ///< The rows and state that it took in or sent on.
};

struct Figures {
  io::Dropped dropped{};
  std::vector<WorkerFigures> workers{};  ///< Of the last attempt.
  std::size_t restarts = 0;
  std::vector<worker::Counters> counters{};  ///< One for each of `workers`.
  std::uint64_t rows_read = 0;               ///< From all inputs.
  LauncherFigures launcher{};
  bool drained = false;  ///< A signal stopped the live inputs, and the job was not suspended.
  std::vector<checkpoint::Cost> checkpoints{};
};

/// Makes a plan ready to run: on hosts that have this CPU in common, or else here.
using Compile = std::function<void(plan::Plan&, const std::optional<plan::Cpu>&)>;

/// Called when the outputs are written and not yet in place. If it throws, they never are.
using BeforeCommit = std::function<void(const Figures&)>;

/// Runs a plan on worker processes and commits its outputs. However it ends, no worker is left. With a store, a lost
/// worker starts a new attempt. If `bindings.threads` is 0, each machine's workers divide its cores between them.
Figures run(plan::Plan plan, const io::Bindings& bindings, const Options& options, const Compile& compile,
            checkpoint::CheckpointStore* checkpoint_store = nullptr, const BeforeCommit& before_commit = {});

/// Instead of `run`, for a job that had finished already: lets the hosts go that a cluster started for it.
void release_hosts(const Options& options);

/// The cores that this process may use, by its affinity mask and its CPU quota.
std::size_t cores_at_hand();

/// Workers that this process starts from now on get huge pages for their heaps. That does not suit a live job, whose
/// rows the first touch of one would stall.
void prefer_huge_pages();

/// What a worker is told on its command line: enough to ask its parent for the rest.
struct Invitation {
  std::string memory;  ///< The name of its host's transport::SharedMemory.
  std::size_t number = 0;
  std::size_t workers = 0;
};

/// Runs as one worker, and then ends the process.
[[noreturn]] void serve(const Invitation& invitation);

/// Runs as the agent of one host, counted from 0, for the launcher at HOST:PORT. Throws unless all goes well.
void serve_host(const std::string& launcher, std::size_t host);

}  // namespace cleave::launch
