#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "planner/graph/error.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::launch {

/// The run was ended from outside, by a signal or a lost worker. It says nothing of the program or its data.
struct Aborted : RunError {
  using RunError::RunError;
};

struct Options {
  std::string worker_binary = "/proc/self/exe";
  bool progress = false;  ///< Show a progress line, if standard error is a terminal that the outputs leave alone.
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
};

struct Figures {
  io::Dropped dropped{};
  std::vector<WorkerFigures> workers{};
};

/// Runs a compiled plan on child processes and commits its outputs. However it ends, no child is left.
Figures run(const plan::Plan& plan, const io::Bindings& bindings, const Options& options);

/// What a worker is told on its command line: enough to ask the launcher for the rest.
struct Invitation {
  std::string launcher;  ///< The endpoint of its control socket.
  std::uint64_t run = 0;
  std::size_t number = 0;
  std::size_t workers = 0;
};

/// Is one worker, and ends the process.
[[noreturn]] void serve(const Invitation& invitation);

}  // namespace cleave::launch
