#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "runtime/columns/selection.hpp"

namespace cleave::state {

/// At most one deadline for each slot, which may move at any time.
///
/// To put a deadline off costs one store: the slot keeps its place in the queue, and gets a new one only when that
/// comes up. Places that come in order cost a constant, and the others a logarithm.
class Timers {
 public:
  struct Timer {
    std::int64_t deadline;
    std::uint32_t slot;
  };

  void grow_to(std::size_t slots) {
    if (slots > slots_.size()) slots_.resize(slots);
  }

  void set(std::uint32_t slot, std::int64_t deadline) {
    Slot& own = slots_[slot];
    own.deadline = deadline;
    own.is_set = true;
    if (!own.is_queued || deadline < own.queued_at) enqueue(slot);
  }
  void cancel(std::uint32_t slot) { slots_[slot].is_set = false; }

  [[nodiscard]] bool is_due(std::uint32_t slot, std::int64_t now) const {
    return slots_[slot].is_set && slots_[slot].deadline <= now;
  }
  [[nodiscard]] std::int64_t deadline(std::uint32_t slot) const { return slots_[slot].deadline; }
  /// False proves that no deadline is at most `now`.
  [[nodiscard]] bool may_have_due(std::int64_t now) const {
    return (!ordered_.empty() && ordered_.front().deadline <= now) || (!heap_.empty() && heap_.front().deadline <= now);
  }
  /// The least `now` for which that is true.
  [[nodiscard]] std::optional<std::int64_t> next_look() const {
    if (heap_.empty()) return ordered_.empty() ? std::nullopt : std::optional(ordered_.front().deadline);
    return ordered_.empty() ? heap_.front().deadline : std::min(ordered_.front().deadline, heap_.front().deadline);
  }

  /// Cancels and gives the timers whose deadlines are at most `now`, the earliest first. Once it has `enough`, it takes
  /// only those that tie with the last.
  std::vector<Timer> take_due(std::int64_t now, std::size_t enough = SIZE_MAX);

 private:
  struct Slot {
    std::int64_t deadline = 0;
    std::int64_t queued_at = 0;  ///< Its place. Any other entry for it is stale.
    bool is_set = false;
    bool is_queued = false;
  };

  void enqueue(std::uint32_t slot);
  Timer dequeue();
  void drop_stale_entries();

  std::vector<Slot> slots_;
  std::deque<Timer> ordered_;  ///< The queue is these, which ascend, and the heap.
  std::vector<Timer> heap_;
};

columns::RowList slots_of(std::span<const Timers::Timer> timers);

}  // namespace cleave::state
