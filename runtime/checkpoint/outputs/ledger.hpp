#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/checkpoint/log.hpp"
#include "runtime/checkpoint/outputs/ledger_mark.hpp"
#include "runtime/columns/batch.hpp"

namespace cleave::checkpoint {

/// A hash of each row of a spool, for an output whose replay has the same rows but not the same bytes: one without an
/// order, or one that is encoded batch by batch. After a crash, the rows that were released past the checkpoint are
/// *owed*, and each cancels one equal row of the replay. Lengths are the spool's.
class Ledger {
 public:
  Ledger(const std::filesystem::path& folder, const std::string& name, bool resume);

  /// To a checkpoint, though the spool keeps its rows up to `kept`.
  void go_back(const LedgerMark& mark, std::uint64_t kept);
  /// Cancels what it can.
  [[nodiscard]] columns::Batch without_owed(columns::Batch rows);
  /// The rows that were left have been written, and end at this length.
  void add(std::uint64_t length);
  /// From now on nothing is owed.
  void forgive();

  /// For a checkpoint at this length.
  [[nodiscard]] LedgerMark mark(std::uint64_t length);
  /// No attempt will start before this mark again.
  void forget_before(const LedgerMark& oldest);
  [[nodiscard]] Log& log() { return log_; }

 private:
  bool cancel(std::uint64_t hash);

  Log log_;                             ///< A record for each write: the length after it, and then its rows' hashes.
  std::vector<std::uint64_t> written_;  ///< The hashes of the rows that `without_owed` has left.

  // A replay has its rows in nearly the same order, so records are read only as they are needed, and few are held.
  std::unordered_map<std::uint64_t, std::uint64_t> owed_;  ///< How many rows of each hash, of the records read.
  std::uint64_t unread_ = 0;                               ///< In the log: the other owed records start here,
  std::uint64_t unread_end_ = 0;                           ///< and end here.
  std::uint64_t read_length_ = 0;                          ///< The length before them.
  std::map<std::uint64_t, std::uint64_t> places_;          ///< For the `from` of each mark, its place in the log.
};

}  // namespace cleave::checkpoint
