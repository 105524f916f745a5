#include "runtime/state/changes/record_lists.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::state {

void RecordLists::apply(const ChangeRun& changes) {
  const std::size_t count = changes.size();
  if (size_ == 0 && count > longest_searched && 8 * count >= lists_.size()) return fill(changes);
  for (std::size_t at = 0; at < count; ++at) {
    prefetch(
        at, count, [&](std::size_t later) { return changes.slot(later); },
        [&](std::size_t later, auto use) { use(changes.record(later)); });
    change(changes.slot(at), changes.record(at), changes.weight(at));
  }
}

/// Counts each list first, so that it gets just the room that it needs, and nothing is searched.
void RecordLists::fill(const ChangeRun& changes) {
  clear();
  const std::size_t count = changes.size();
  for (std::size_t at = 0; at < count; ++at) {
    if (at + 2 * lead < count) __builtin_prefetch(&lists_[changes.slot(at + 2 * lead)]);
    ++lists_[changes.slot(at)].room;
  }
  std::uint32_t start = take_room(count);
  for (List& list : std::span(lists_.data(), lists_.size())) {
    list.start = std::exchange(start, start + list.room);
    list.index = list.room > 1 ? unmerged : unindexed;
  }
  for (std::size_t at = 0; at < count; ++at) {
    if (at + 4 * lead < count) {
      __builtin_prefetch(&lists_[changes.slot(at + 4 * lead)]);
      const WeightedRecords later = of(changes.slot(at + 2 * lead));
      __builtin_prefetch(later[later.count], 1);
    }
    append(lists_[changes.slot(at)], changes.record(at), changes.weight(at));
  }
}

void RecordLists::clear() {
  std::fill_n(lists_.data(), lists_.size(), List{});
  end_ = size_ = 0;
  indexes_.clear();
  index_places_ = {};
}

std::int64_t RecordLists::change_by_index(List& list, const Word* record, std::int64_t weight) {
  const auto build = [&](RecordIndex& places) {
    const std::size_t count = list.size;
    list.size = places.build(records_of(list), count + count / 4 + 1);
    size_ -= count - list.size;
  };
  if (list.index == unmerged && list.size <= longest_searched) {
    build(merging_);
    list.index = unindexed;
    return change_by_search(list, record, weight);
  }
  if (list.index == unindexed || list.index == unmerged) {
    list.index = index_places_.take() + 1;
    indexes_.resize(index_places_.end());
  }
  Index& index = indexes_[list.index - 1];
  if (list.size >= index.places.room()) build(index.places);
  const WeightedRecords records = records_of(list);
  std::uint32_t& entry = index.places.find(records, record);
  if (entry == 0) {
    append(list, record, weight);
    entry = list.size;
    return weight;
  }
  std::int64_t& stored = records.weight(entry - 1);
  if (stored == 0) --index.dead;
  const std::int64_t total = stored += weight;
  if (total == 0 && 2 * ++index.dead > list.size) drop_dead(list);
  return total;
}

void RecordLists::drop_dead(List& list) {
  const WeightedRecords records = records_of(list);
  list.size = 0;
  for (std::size_t at = 0; at < records.count; ++at) {
    if (records.weight(at) != 0) copy_record(records[at], records[list.size++], width_ + 1);
  }
  size_ -= records.count - list.size;
  const std::uint32_t place = std::exchange(list.index, unindexed) - 1;
  indexes_[place] = {};
  index_places_.release({&place, 1});
}

void RecordLists::enlarge(List& list) {
  const std::size_t more = std::max<std::size_t>(list.room, 2);
  if (list.start + list.room == end_) {
    take_room(more);
  } else {
    const std::uint32_t start = take_room(list.room + more);
    const WeightedRecords old = records_of(list);
    list.start = start;
    std::copy(old[0], old[old.count], records_of(list).start);
  }
  list.room += more;
}

std::uint32_t RecordLists::take_room(std::size_t records) {
  if (end_ + records >= absent) throw RunError("error: one shard must keep over 4 billion rows; use more --shards");
  words_.grow_to((end_ + records) * (width_ + 1));
  return std::exchange(end_, end_ + records);
}

void RecordLists::compact() {
  columns::Buffer<Word> packed;
  packed.grow_to(size_ * (width_ + 1));
  end_ = 0;
  for (List& list : std::span(lists_.data(), lists_.size())) {
    const WeightedRecords records = records_of(list);
    std::copy(records[0], records[records.count], packed.data() + end_ * (width_ + 1));
    list.start = std::exchange(end_, end_ + list.size);
    list.room = list.size;
  }
  words_ = std::move(packed);
}

void RecordLists::visit(const RecordVisitor& use) const {
  for (const List& list : std::span(lists_.data(), lists_.size())) {
    const WeightedRecords records = records_of(list);
    for (std::size_t at = 0; at < records.count; ++at) {
      if (records.weight(at) != 0) use(records[at]);
    }
  }
}

}  // namespace cleave::state
