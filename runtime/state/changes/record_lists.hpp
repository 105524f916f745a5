#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/columns/buffer.hpp"
#include "runtime/state/changes/pending_changes.hpp"
#include "runtime/state/changes/record_index.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {

/// A multiset of records for each slot. Those of a slot lie side by side, so a match reads them in one run. A short
/// list is searched, and a long one gets an index when it first changes; one that never changes costs only its records.
class RecordLists {
 public:
  explicit RecordLists(std::size_t width) : width_(width) {}

  void grow_to(std::size_t slots) { lists_.grow_to(slots); }
  /// Adds to a record's weight, and tells what that is now. It may be negative.
  std::int64_t change(std::uint32_t slot, const Word* record, std::int64_t weight) {
    List& list = lists_[slot];
    if (list.index != unindexed || list.size > longest_searched) [[unlikely]]
      return change_by_index(list, record, weight);
    return change_by_search(list, record, weight);
  }
  /// The weight of a record. Like a change, this may move the others.
  std::int64_t weight_of(std::uint32_t slot, const Word* record) {
    change(slot, record, 1);
    return change(slot, record, -1);
  }
  /// The changes must be net.
  void apply(const ChangeRun& changes);
  /// Drops all records, but keeps the room for them.
  void clear();

  /// Valid until the next change. A record may stand more than once, or with the weight 0, but not all can have that.
  [[nodiscard]] WeightedRecords of(std::uint32_t slot) const { return records_of(lists_[slot]); }
  [[nodiscard]] bool is_empty(std::uint32_t slot) const { return lists_[slot].size == 0; }
  /// Of all lists together.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Shows every record that has a weight.
  void visit(const RecordVisitor& use) const;

  /// For a loop that is about to read the lists of `slot_of(index)`, `slot_of(index + 1)` and so on.
  template <class SlotOf>
  [[gnu::always_inline]] void prefetch(std::size_t index, std::size_t count, SlotOf slot_of) const {
    if (index + 2 * lead < count) __builtin_prefetch(&lists_[slot_of(index + 2 * lead)]);
    if (index + lead >= count) return;
    const WeightedRecords records = of(slot_of(index + lead));
    __builtin_prefetch(records.start);
    __builtin_prefetch(records[std::min(records.count, longest_searched)]);
  }
  /// The same for a loop that changes them. `with_record(index, use)` calls `use` with the record of that change.
  template <class SlotOf, class WithRecord>
  [[gnu::always_inline]] void prefetch(std::size_t index, std::size_t count, SlotOf slot_of,
                                       WithRecord with_record) const {
    prefetch(index, count, slot_of);
    if (index + lead >= count || indexes_.empty()) return;
    const auto first_entry = [&](std::size_t later) {
      const List& list = lists_[slot_of(later)];
      const std::uint32_t* entry = nullptr;
      if (list.index == unindexed || list.index == unmerged) return entry;
      with_record(later,
                  [&](const Word* record) { entry = indexes_[list.index - 1].places.first_entry(record, width_); });
      return entry;
    };
    __builtin_prefetch(first_entry(index + lead));
    const std::uint32_t* const entry = first_entry(index + lead / 2);
    if (entry != nullptr && *entry != 0) __builtin_prefetch(of(slot_of(index + lead / 2))[*entry - 1]);
  }

  /// Gives back the room of records that have gone, once that is most of it.
  void trim() {
    if (end_ > 4 * size_ + lists_.size() + harmless_records) compact();
  }

 private:
  static constexpr std::size_t longest_searched = 24;
  static constexpr std::size_t lead = 12;
  static constexpr std::size_t harmless_records = 256;
  static constexpr std::uint32_t unindexed = 0;
  static constexpr std::uint32_t unmerged = absent;  ///< It has no index, and may have a record twice.

  struct List {
    std::uint32_t start;
    std::uint32_t size;
    std::uint32_t room;
    std::uint32_t index;  ///< One of the two above, or its place in `indexes_` plus one.
  };
  /// In a list that has one, a record whose weight comes to 0 stays until half of them have.
  struct Index {
    RecordIndex places;
    std::size_t dead = 0;
  };

  [[nodiscard]] WeightedRecords records_of(const List& list) const {
    return {words_.data() + std::size_t{list.start} * (width_ + 1), list.size, width_};
  }

  std::int64_t change_by_search(List& list, const Word* record, std::int64_t weight) {
    const WeightedRecords records = records_of(list);
    for (std::size_t at = 0; at < records.count; ++at) {
      if (!same_record(records[at], record, records.width)) continue;
      const std::int64_t total = records.weight(at) += weight;
      if (total != 0) return total;
      copy_record(records[--list.size], records[at], records.width + 1);
      --size_;
      return 0;
    }
    append(list, record, weight);
    return weight;
  }
  std::int64_t change_by_index(List& list, const Word* record, std::int64_t weight);

  void append(List& list, const Word* record, std::int64_t weight) {
    if (list.size == list.room) [[unlikely]]
      enlarge(list);
    const WeightedRecords records = records_of(list);
    copy_record(record, records[records.count], records.width);
    records.weight(records.count) = weight;
    ++list.size;
    ++size_;
  }
  void enlarge(List& list);
  std::uint32_t take_room(std::size_t records);
  void fill(const ChangeRun& changes);
  void drop_dead(List& list);
  void compact();

  std::size_t width_;
  columns::Buffer<List> lists_;
  columns::Buffer<Word> words_;
  std::size_t end_ = 0;  ///< The records of room that have been given out, in use or not.
  std::size_t size_ = 0;
  std::vector<Index> indexes_;
  SlotAllocator index_places_;
  RecordIndex merging_;  ///< Scratch, for short lists.
};

}  // namespace cleave::state
