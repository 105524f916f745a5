#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>

#include "runtime/io/live/alarm.hpp"

namespace cleave::io {

/// Tells a short gap in a stream of rows from an input that has little to send.
class RecentFlow {
 public:
  /// Each byte earns a microsecond of patience, but for the first few, so that lone rows earn none.
  void note(std::size_t bytes, Moment now) {
    constexpr std::chrono::milliseconds unearned(16);
    until_ = std::min(std::max(until_, now - unearned) + std::chrono::microseconds(bytes), now + longest_wait);
    awaited_ = false;
  }

  /// Until when it is worth waiting for more, if it is.
  std::optional<Moment> await(Moment now) {
    // One writer may feed this input and the one that waits, so waits in vain must take little of the job's time.
    if (now >= until_ && std::exchange(awaited_, false)) rests_until_ = now + 4 * longest_wait;
    if (now >= until_ || now < rests_until_) return {};
    awaited_ = true;
    return until_;
  }

 private:
  static constexpr std::chrono::milliseconds longest_wait{100};

  Moment until_;
  Moment rests_until_;
  bool awaited_ = false;
};

}  // namespace cleave::io
