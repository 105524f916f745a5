#include "runtime/state/timers.hpp"

#include <algorithm>

namespace cleave::state {
namespace {

constexpr auto is_later_timer = [](const Timers::Timer& one, const Timers::Timer& other) {
  return one.deadline > other.deadline;
};

}  // namespace

std::vector<Timers::Timer> Timers::take_due(std::int64_t now, std::size_t enough) {
  std::vector<Timer> due;
  while (may_have_due(now)) {
    const Timer entry = dequeue();
    Slot& own = slots_[entry.slot];
    if (!own.is_queued || own.queued_at != entry.deadline) continue;
    own.is_queued = false;
    if (!own.is_set) continue;
    if (own.deadline > entry.deadline) {
      enqueue(entry.slot);
      continue;
    }
    own.is_set = false;
    due.push_back(entry);
    if (due.size() == enough) now = entry.deadline;
  }
  return due;
}

void Timers::enqueue(std::uint32_t slot) {
  constexpr std::size_t spare_entries = 1024;
  Slot& own = slots_[slot];
  own.queued_at = own.deadline;
  own.is_queued = true;
  if (ordered_.empty() || ordered_.back().deadline <= own.deadline) return ordered_.push_back({own.deadline, slot});
  heap_.push_back({own.deadline, slot});
  std::ranges::push_heap(heap_, is_later_timer);
  // Only a deadline that is made earlier leaves a stale entry, and it comes here.
  if (heap_.size() + ordered_.size() > 2 * slots_.size() + spare_entries) drop_stale_entries();
}

Timers::Timer Timers::dequeue() {
  if (heap_.empty() || (!ordered_.empty() && ordered_.front().deadline <= heap_.front().deadline)) {
    const Timer first = ordered_.front();
    ordered_.pop_front();
    return first;
  }
  std::ranges::pop_heap(heap_, is_later_timer);
  const Timer first = heap_.back();
  heap_.pop_back();
  return first;
}

void Timers::drop_stale_entries() {
  ordered_.clear();
  heap_.clear();
  for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
    Slot& own = slots_[slot];
    own.queued_at = own.deadline;
    own.is_queued = own.is_set;
    if (own.is_set) heap_.push_back({own.deadline, slot});
  }
  std::ranges::make_heap(heap_, is_later_timer);
}

columns::RowList slots_of(std::span<const Timers::Timer> timers) {
  columns::RowList slots(timers.size());
  std::ranges::transform(timers, slots.begin(), &Timers::Timer::slot);
  return slots;
}

}  // namespace cleave::state
