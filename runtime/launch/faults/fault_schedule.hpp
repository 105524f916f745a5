#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/bindings.hpp"
#include "runtime/launch/faults/fault.hpp"
#include "transport/descriptor.hpp"

namespace cleave::launch {

/// What became of a fault.
struct FaultOutcome {
  std::size_t index = 0;  ///< Among the faults, in the order in which they were given and added.
  Fault fault;
  bool struck = false;
  std::uint64_t rows_read = 0;        ///< When it struck, or was given up.
  std::uint64_t checkpoint_rows = 0;  ///< Those that had been read at the checkpoint that was taken for it, if any.
  /// "killed the worker for ..., after 5000 rows", or "never struck: the job read only 60 rows".
  std::string text{};
  std::string victim{};  ///< "the worker for ...", or "host node1".
};

/// The faults of one run, which any thread may add to. They strike in the order of their rows, and each ends an
/// attempt. With checkpoints, one is taken halfway to each fault, and the restarts that follow count against no limit.
class FaultSchedule {
 public:
  /// Is called once for each fault, on the launcher's thread: as it strikes, or once it is known that it never will.
  using Listener = std::function<void(const FaultOutcome&)>;

  explicit FaultSchedule(const std::vector<Fault>& faults = {}, Listener listener = {});

  /// Gives its index. Once the run has begun, throws as `find_victim` does. After its end nothing strikes, and the
  /// listener is told so on this thread.
  std::size_t add(const Fault& fault);
  /// In the order in which the listener heard of them. Once the run has ended, in any way, every fault has one.
  [[nodiscard]] std::vector<FaultOutcome> outcomes() const;

  /// Before the run: a strike is to end it with WorkerLost, and leave its checkpoints to be resumed.
  void forbid_restarts() { restarts_ = false; }
  [[nodiscard]] bool restarts() const { return restarts_; }

  /// Makes the splits small enough for the faults to fall between them, unless the user has chosen their size. Call it
  /// before a CheckpointStore is given the bindings.
  void fit_splits(io::Bindings& bindings) const;

  /// Finds the victim of each fault, now and as they are added, or throws as `find_victim` does. launch::run does this
  /// too.
  void check(const std::vector<plan::Location>& locations, const std::vector<deploy::Host>& hosts);

  // The rest is for the launcher.

  struct Entry {
    std::size_t index = 0;
    Fault fault;
    Victim victim{};
  };

  /// The one that is to strike next.
  [[nodiscard]] std::optional<Entry> next();
  /// Readable if a fault has been added since the last `next`.
  [[nodiscard]] int descriptor() const { return added_.get(); }
  void settle(const FaultOutcome& outcome);
  /// Settles the faults that are left as never having struck, for this reason.
  void end(std::uint64_t rows_read, const std::string& why);

 private:
  struct Job {
    std::vector<plan::Location> locations;
    std::vector<deploy::Host> hosts;
  };
  struct End {
    std::uint64_t rows_read = 0;
    std::string why;
  };

  void give_up_waiting();

  Listener listener_;
  bool restarts_ = true;
  transport::Descriptor added_;
  mutable std::mutex mutex_;
  std::vector<Entry> waiting_;  ///< In the order in which they are to strike.
  std::vector<FaultOutcome> outcomes_;
  std::size_t count_ = 0;
  std::optional<Job> job_;
  std::optional<End> end_;
};

}  // namespace cleave::launch
