#pragma once

#include <cstdint>

namespace cleave::worker {

/// What a round has cost some shards, and how much it has changed.
struct RoundCost {
  std::uint64_t work = 0;     ///< The rows that its stages emitted.
  std::uint64_t sampled = 0;  ///< The carried rows of a whole round that was compared with the one before.
  std::uint64_t changed = 0;  ///< About how many rows came to those, or went.
  bool lacks_room = false;    ///< The indexes of rounds by changes do not fit in a shard's memory.
  void serialize(auto& archive) { archive(work, sampled, changed, lacks_room); }

  void absorb(const RoundCost& other) {
    work += other.work;
    sampled += other.sampled;
    changed += other.changed;
    lacks_room |= other.lacks_room;
  }
};

}  // namespace cleave::worker
