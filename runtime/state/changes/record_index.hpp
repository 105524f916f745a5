#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/columns/buffer.hpp"
#include "runtime/state/changes/record_packer.hpp"

namespace cleave::state {

inline bool same_record(const Word* one, const Word* other, std::size_t width) {
  for (std::size_t word = 0; word < width; ++word) {
    if (one[word] != other[word]) return false;
  }
  return true;
}

inline void copy_record(const Word* from, Word* to, std::size_t width) {
  for (std::size_t word = 0; word < width; ++word) to[word] = from[word];
}

/// Records that lie side by side, each followed by its weight.
struct WeightedRecords {
  Word* start = nullptr;
  std::size_t count = 0;
  std::size_t width = 0;

  Word* operator[](std::size_t index) const { return start + index * (width + 1); }
  [[nodiscard]] std::int64_t& weight(std::size_t index) const {
    return reinterpret_cast<std::int64_t&>((*this)[index][width]);
  }
};

/// Finds records by their words. It holds only their places, and none can be taken out.
class RecordIndex {
 public:
  /// Adds up the weights of equal records, and indexes those that are left, which keep their order. Tells how many they
  /// are. It then has at least this `room`, which is no less than their count.
  std::size_t build(const WeightedRecords& records, std::size_t room);
  /// The same, but it also drops the records whose weight is 0. The index is only scratch.
  std::size_t make_net(const WeightedRecords& records);

  [[nodiscard]] std::size_t room() const { return entries_.size() / 2; }

  /// The entry for a record: its place among `records` plus one, or else a 0 that the caller may set.
  [[nodiscard]] std::uint32_t& find(const WeightedRecords& records, const Word* record) const {
    for (std::size_t at = home(record, records.width);; at = (at + 1) & (entries_.size() - 1)) {
      std::uint32_t& entry = entries_[at];
      if (entry == 0 || same_record(records[entry - 1], record, records.width)) return entry;
    }
  }
  [[nodiscard]] const std::uint32_t* first_entry(const Word* record, std::size_t width) const {
    return &entries_[home(record, width)];
  }

 private:
  [[nodiscard]] std::size_t home(const Word* record, std::size_t width) const {
    constexpr Word odd = 0x9E3779B97F4A7C15;
    Word hash = 0;
    for (std::size_t word = 0; word < width; ++word) {
      const __uint128_t product = __uint128_t{hash ^ record[word] ^ odd} * odd;
      hash = static_cast<Word>(product) ^ static_cast<Word>(product >> 64);
    }
    return hash * odd >> shift_;
  }

  columns::Buffer<std::uint32_t> entries_;
  int shift_ = 63;
};

}  // namespace cleave::state
