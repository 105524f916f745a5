#pragma once

#include <cstdint>

namespace cleave::worker {

/// A change takes a stage about as long as so many rows of a whole stream.
inline constexpr double cost_of_change = 16;

/// What a round has cost some shards, and how much it has changed.
struct RoundCost {
  std::uint64_t work = 0;     ///< The rows that its stages emitted.
  std::uint64_t carried = 0;  ///< The rows of its carried streams.
  std::uint64_t changed = 0;  ///< About how many came or went, if it is a whole round that was compared.
  bool lacks_room = false;    ///< The indexes of rounds by changes do not fit in a shard's memory.
  void serialize(auto& archive) { archive(work, carried, changed, lacks_room); }

  void absorb(const RoundCost& other) {
    work += other.work;
    carried += other.carried;
    changed += other.changed;
    lacks_room |= other.lacks_room;
  }
};

}  // namespace cleave::worker
