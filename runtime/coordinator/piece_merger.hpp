#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "runtime/worker/writing/writing_messages.hpp"

namespace cleave::worker {

/// Puts the pieces that the shards report into the order of their blocks. A piece is due once every shard's frontier
/// has reached its block, since a block has rows on only one shard.
class PieceMerger {
 public:
  explicit PieceMerger(std::size_t shards);

  void receive(std::size_t shard, writing::Report report);

  struct Due {
    std::size_t shard = 0;
    writing::Piece piece;
    bool ends_report = false;
  };
  std::optional<Due> next();

  /// Every shard has made its last report.
  [[nodiscard]] bool all_reported() const { return open_ == 0; }
  [[nodiscard]] bool any_cut() const { return any_cut_; }
  /// No more pieces will fall due: there are none, or the rest would stand after the gap that a cut left.
  [[nodiscard]] bool is_spent() const;
  [[nodiscard]] bool is_carried(std::size_t shard) const { return channels_[shard].carried; }

  /// The frontiers that an urgent report waits for, by shard. Each is given once.
  std::vector<std::pair<std::size_t, std::int64_t>> questions();

 private:
  struct Waiting {
    std::deque<writing::Piece> pieces;
    bool urgent = false;
  };

  struct Channel {
    std::deque<Waiting> reports{};
    std::int64_t frontier = writing::first_block;
    std::int64_t asked = writing::first_block;
    bool carried = false;
    bool ended = false;
  };

  [[nodiscard]] bool has_due() const;

  std::vector<Channel> channels_;
  std::set<std::pair<std::int64_t, std::size_t>> heads_;  ///< The block of each shard's first piece.
  /// Of the shards that have not ended whole, and whether each goes on. A cut shard's frontier stays.
  std::multiset<std::pair<std::int64_t, bool>> frontiers_;
  std::size_t open_;
  bool any_cut_ = false;
};

}  // namespace cleave::worker
