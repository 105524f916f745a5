#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace cleave::worker {

/// Chooses the shards for rows that any shard may have. A short stream's rows may each be much work, so the first
/// flushes are cut among all the shards. Once each has had so much that one more is little, they go whole, in turn.
class ShardTurns {
 public:
  /// With `always_cuts` no flush goes whole, since it may be all the work of a round.
  ShardTurns(std::size_t shards, std::size_t first, bool always_cuts = false)
      : shards_(shards), next_(first % shards), always_cuts_(always_cuts) {}

  /// The shards that get one flush: `count` in a row, which wrap around.
  struct Turn {
    std::size_t first = 0;
    std::size_t count = 1;
  };

  Turn take(std::size_t rows) {
    constexpr std::size_t cut_flushes_for_each_shard = 16;
    const bool cuts = always_cuts_ || flushes_++ < cut_flushes_for_each_shard * shards_;
    const Turn turn{next_, cuts ? std::clamp<std::size_t>(rows, 1, shards_) : 1};
    next_ = (next_ + turn.count) % shards_;
    return turn;
  }

  /// A shard for each row of a flush, in runs of the same length but for one row.
  void fill(Turn turn, std::span<std::uint32_t> receivers) const {
    for (std::size_t run = 0; run < turn.count; ++run) {
      const std::size_t from = receivers.size() * run / turn.count;
      std::ranges::fill(receivers.subspan(from, receivers.size() * (run + 1) / turn.count - from),
                        static_cast<std::uint32_t>((turn.first + run) % shards_));
    }
  }

 private:
  std::size_t shards_;
  std::size_t next_;
  bool always_cuts_;
  std::size_t flushes_ = 0;
};

}  // namespace cleave::worker
