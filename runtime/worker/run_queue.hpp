#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cleave::worker {

class Task;

/// The tasks of a shard that may have work, as a bit for each, so that finding the next costs nothing for idle ones.
class RunQueue {
 public:
  /// Gives the task the next place, and wakes it.
  std::size_t add(Task& task) {
    const std::size_t place = tasks_.size();
    tasks_.push_back(&task);
    awake_.resize(place / word_bits + 1);
    wake(place);
    return place;
  }

  void wake(std::size_t place) { awake_[place / word_bits] |= bit(place); }
  void put_to_sleep(std::size_t place) { awake_[place / word_bits] &= ~bit(place); }

  /// Moves `place` down to the next task that is awake, and gives that. Null if there is none below it.
  Task* next_below(std::size_t& place) const {
    while (place != 0) {
      const std::size_t last = place - 1;
      const std::uint64_t candidates = awake_[last / word_bits] & (bit(last) | (bit(last) - 1));
      place = last - last % word_bits + static_cast<std::size_t>(std::bit_width(candidates));
      if (candidates != 0) return tasks_[--place];
    }
    return nullptr;
  }

  /// The place after the last task's.
  [[nodiscard]] std::size_t end() const { return tasks_.size(); }
  [[nodiscard]] bool any_awake() const {
    std::size_t place = end();
    return next_below(place) != nullptr;
  }

 private:
  static constexpr std::size_t word_bits = 64;

  static std::uint64_t bit(std::size_t place) { return std::uint64_t{1} << place % word_bits; }

  std::vector<Task*> tasks_;
  std::vector<std::uint64_t> awake_;
};

}  // namespace cleave::worker
