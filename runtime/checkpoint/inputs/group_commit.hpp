#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/checkpoint/inputs/journal.hpp"
#include "runtime/checkpoint/relay.hpp"

namespace cleave::checkpoint {

/// Syncs a job's journals on a thread of its own, while the workers deal with the rows. Each sync covers all that was
/// written during the one before it.
class GroupCommit {
 public:
  /// Stands for all that the journals held at some moment. Later ones are greater.
  using Ticket = std::uint64_t;

  /// The journals must outlive it. Those that are null are passed over.
  explicit GroupCommit(const std::vector<std::unique_ptr<Journal>>& journals);
  /// Waits for the sync in hand.
  ~GroupCommit();

  void aim(io::Wake wake) { relay_.aim(std::move(wake)); }

  /// Writes what the journals have given out since the last call, in one piece for each.
  void write();
  /// The same, if any journal has a step of the clock that it has yet to log.
  void write_clocks();
  /// For what those have written.
  [[nodiscard]] Ticket written() const { return written_; }
  /// Whether a ticket's entries are on the disk. If not, the wake is called once they may be. Throws if a sync failed.
  [[nodiscard]] bool is_synced(Ticket ticket);

 private:
  void request();
  void work();

  std::vector<Journal*> journals_;
  Relay relay_;
  std::atomic<Ticket> written_ = 0;
  std::atomic<Ticket> synced_ = 0;
  int syncs_ahead_ = 0;  ///< So many more writes are synced before anything waits for them.

  std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable changed_;
  Ticket requested_ = 0;
  Ticket awaited_ = 0;  ///< The wake is due when this is synced, unless it is 0.
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::jthread thread_;  ///< It starts with the first request.
};

}  // namespace cleave::checkpoint
