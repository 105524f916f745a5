#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/file_store.hpp"
#include "runtime/io/source.hpp"
#include "runtime/worker/counters.hpp"
#include "transport/network.hpp"

namespace cleave::compiled {
class Library;
}

namespace cleave::worker {

/// How far a process may run ahead of those it feeds. Values as low as 1 still make progress, and values above these
/// defaults make the benchmarks no faster.
struct Credit {
  std::size_t exchange_bytes = std::size_t{4} << 20;  ///< For each exchange and sender: see `window_bytes`.
  std::size_t splits = 2;  ///< Of each input, that a shard may have asked for and not yet parsed.
  /// A range outside loops reports each batch, and waits for the answer. Its rows then count as read.
  bool paces_ranges = false;
  std::size_t state_bytes = SIZE_MAX;  ///< What its stages may allocate before they spill.
};

using Prove = std::function<std::optional<std::string>(const std::string& path, const std::string& version)>;

/// How a worker reaches the checkpoint folder, and finds out whether it sees an input file.
struct Disk {
  /// With this, a thread writes the files, and calls it when `step` has something to do. Without, `step` writes them.
  std::function<void()> wake{};
  std::function<std::unique_ptr<io::FileStore>(const std::string&)> open = io::open_file_store;
  Prove prove = io::prove_file;
};

/// One shard: every stage of its location. It has no thread, and its behaviour depends on no clock. All arguments must
/// outlive it.
class Worker {
 public:
  /// `self` is its number in the plan::Layout, which is also its transport::Peer.
  Worker(const plan::Plan& plan, const io::Bindings& bindings, const compiled::Library& library, std::size_t self,
         transport::Network& network, Credit credit = {}, Disk disk = {});
  ~Worker();

  /// Does a bounded amount of work. False: there is none until a message arrives, or the disk's `wake` is called.
  bool step();
  /// A loop is running, so what it waits for is likely to come soon.
  [[nodiscard]] bool is_in_round() const;
  /// The coordinator has dismissed it, which it does once every worker has received all that was sent to it.
  [[nodiscard]] bool done() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cleave::worker
