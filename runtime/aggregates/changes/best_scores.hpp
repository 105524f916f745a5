#pragma once

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/columns/buffer.hpp"
#include "runtime/state/changes/record_lists.hpp"

namespace cleave::aggregates {

/// A multiset of scores for each slot, and the highest of each. Only the loss of that makes it look at the others: at
/// all of them if they are few, and otherwise at the top of a heap, which is made when it is first needed.
template <std::size_t Words>
class BestScores {
 public:
  using Score = std::array<state::Word, Words>;

  void grow_to(std::size_t slots) {
    lists_.grow_to(slots);
    bests_.grow_to(slots);
  }

  void change(std::uint32_t slot, const Score& score, std::int64_t weight) {
    const std::int64_t total = lists_.change(slot, score.data(), weight);
    Best& best = bests_[slot];
    if (total > 0 ? score >= best.bound : score == best.bound) {
      best.bound = score;
      best.is_there = total > 0;
    }
    if (best.has_heap) [[unlikely]]
      update_heap(slot, score, total > 0 && total <= weight);
  }

  /// Null if the slot has none. No weight may be negative by now.
  const Score* best(std::uint32_t slot) {
    Best& best = bests_[slot];
    if (best.is_there) return &best.bound;
    const state::WeightedRecords scores = lists_.of(slot);
    best.bound = scores.count <= longest_scanned ? highest_of(scores) : top_of_heap(slot);
    best.is_there = scores.count != 0;
    return best.is_there ? &best.bound : nullptr;
  }

  /// For a loop that is at this row of its changes.
  template <class ScoreOf>
  [[gnu::always_inline]] void prefetch(std::size_t row, columns::Rows slots, ScoreOf score_of) const {
    constexpr std::size_t lead = 16;
    lists_.prefetch(
        row, slots.size(), [&](std::size_t later) { return slots[later]; },
        [&](std::size_t later, auto use) { use(score_of(later).data()); });
    if (row + lead < slots.size()) __builtin_prefetch(&bests_[slots[row + lead]]);
  }
  void trim() { lists_.trim(); }

 private:
  static constexpr std::size_t longest_scanned = 128;

  struct Best {
    Score bound;  ///< No score of the slot is higher.
    bool is_there;
    bool has_heap;
  };

  static Score score_at(const state::WeightedRecords& scores, std::size_t at) {
    Score score;
    std::copy_n(scores[at], Words, score.begin());
    return score;
  }

  static Score highest_of(const state::WeightedRecords& scores) {
    Score highest{};
    for (std::size_t at = 0; at < scores.count; ++at) {
      if (scores.weight(at) != 0) highest = std::max(highest, score_at(scores, at));
    }
    return highest;
  }

  /// A heap keeps the scores that have left, so it is dropped once they are most of it.
  void update_heap(std::uint32_t slot, const Score& score, bool is_new) {
    std::vector<Score>& heap = heaps_[slot];
    if (heap.size() > 4 * lists_.of(slot).count) {
      heaps_.erase(slot);
      bests_[slot].has_heap = false;
    } else if (is_new) {
      heap.push_back(score);
      std::ranges::push_heap(heap);
    }
  }

  Score top_of_heap(std::uint32_t slot) {
    std::vector<Score>& heap = heaps_[slot];
    if (!bests_[slot].has_heap) {
      bests_[slot].has_heap = true;
      const state::WeightedRecords scores = lists_.of(slot);
      for (std::size_t at = 0; at < scores.count; ++at) {
        if (scores.weight(at) != 0) heap.push_back(score_at(scores, at));
      }
      std::ranges::make_heap(heap);
    }
    while (lists_.weight_of(slot, heap.front().data()) == 0) {
      std::ranges::pop_heap(heap);
      heap.pop_back();
    }
    return heap.front();
  }

  state::RecordLists lists_{Words};
  columns::Buffer<Best> bests_;
  boost::unordered_flat_map<std::uint32_t, std::vector<Score>> heaps_;
};

}  // namespace cleave::aggregates
