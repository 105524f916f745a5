#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "runtime/columns/buffer.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state::hashing {

/// The integers `low`, `low + 1` and so on, modulo 2^64.
struct KeyRange {
  std::uint64_t low = 0;
  std::uint64_t last = 0;  ///< The highest, less `low`.
};

/// Finds integer keys that no longer change, in a bit for each number of their range. That stays in cache where a hash
/// table would not, and a missing key costs one test. A key's rank among the set bits leads to its slot.
class RankedBits {
 public:
  /// `visit(use)` calls `use(key, slot)` for each of so many keys.
  template <class Visit>
  RankedBits(KeyRange range, std::size_t count, Visit visit) : low_(range.low), end_((range.last | 31) + 1) {
    words_.grow_to(end_ / 32 + 1);
    visit([this](std::uint64_t key, std::uint32_t) { words_[(key - low_) / 32].bits |= 1U << (key - low_) % 32; });
    std::uint32_t below = 0;
    for (Word& word : std::span(words_.data(), words_.size())) {
      word.below = below;
      below += count_bits(word.bits);
    }
    slots_.grow_to(count);
    visit([this](std::uint64_t key, std::uint32_t slot) { slots_[rank(key - low_)] = slot; });
  }

  void find(std::span<const std::array<std::uint64_t, 1>> keys, std::uint32_t* slots) const {
    constexpr std::size_t stretch = 1024;
    std::fill_n(slots, keys.size(), absent);
    const Word* const words = words_.data();
    columns::in_runs(keys.size(), stretch, [&, low = low_, end = end_](std::size_t first, std::size_t count) {
      std::array<std::uint32_t, stretch> hits;
      std::size_t found = 0;
      for (std::size_t row = first; row < first + count; ++row) {
        const std::uint64_t offset = std::min(keys[row][0] - low, end);
        hits[found] = static_cast<std::uint32_t>(row);
        found += words[offset / 32].bits >> offset % 32 & 1;
      }
      for (const std::uint32_t row : std::span(hits.data(), found)) slots[row] = slots_[rank(keys[row][0] - low)];
    });
  }

 private:
  struct Word {
    std::uint32_t bits;
    std::uint32_t below;  ///< The set bits of all earlier words.
  };

  /// Plain x86-64 has no instruction for it, so `std::popcount` is a call.
  static std::uint32_t count_bits(std::uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
  }

  [[nodiscard]] std::uint32_t rank(std::uint64_t offset) const {
    const Word word = words_[offset / 32];
    return word.below + count_bits(word.bits & ((1U << offset % 32) - 1));
  }

  std::uint64_t low_;
  std::uint64_t end_;  ///< An offset whose bit is never set. It stands for all that are out of range.
  columns::Buffer<Word> words_;
  columns::Buffer<std::uint32_t> slots_;  ///< By rank.
};

}  // namespace cleave::state::hashing
