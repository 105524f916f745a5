#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>

#include "runtime/io/split_queue.hpp"

namespace cleave::io {

/// How a source with several senders tells the job who is there, and learns whom not to read for now. Only the thread
/// that fills the queue may use it, and what it announces waits for room there, as rows do.
class SenderRoll {
 public:
  /// `released` is called from another thread when a sender no longer gives way. It must not call the roll or the
  /// queue.
  SenderRoll(const Address& address, SplitQueue& queue, std::function<void()> released);
  SenderRoll(const SenderRoll&) = delete;
  SenderRoll& operator=(const SenderRoll&) = delete;
  ~SenderRoll();

  /// Before the first `join`, if the senders of an earlier run cannot come back under their numbers.
  void forget_earlier();
  /// Before its first rows. One that a resumed job knows by this number keeps its watermark.
  void join(std::uint64_t sender, std::string name);
  /// After its last rows. Not for one that is closed because the job stops, since that would close windows.
  void leave(std::uint64_t sender);
  /// It has sent something, if only part of a row.
  void hear(std::uint64_t sender);
  /// It is far ahead of one that has rows to give, and should not be read until `released` is called.
  [[nodiscard]] bool gives_way(std::uint64_t sender) const { return queue_.gives_way(sender); }

  /// Announces the senders that have been silent for `idle=`, and says when to call it again. `is_kept_waiting` says
  /// whether a sender has something that was not read, in which case it is not silent.
  std::chrono::steady_clock::time_point find_idle(const std::function<bool(std::uint64_t)>& is_kept_waiting);

 private:
  struct Entry {
    std::chrono::steady_clock::time_point heard;
    bool idle = false;
  };

  void announce(Tidings tidings, std::uint64_t sender, std::string name = {});

  SplitQueue& queue_;
  std::chrono::microseconds idle_;
  std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace cleave::io
