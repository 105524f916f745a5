#include "runtime/state/word_table.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace cleave::state::hashing {
namespace {

// How many numbers their range may have for each key. A hash table takes the memory of 6 to 12 in the array.
constexpr std::uint64_t sparsest_new_array = 12;
constexpr std::uint64_t sparsest_array = 24;
constexpr std::uint64_t sparsest_bits = 128;
constexpr std::uint64_t longest_array = std::uint64_t{1} << 31;
/// A longer array is worth prefetching from.
constexpr std::uint64_t cached_numbers = std::uint64_t{1} << 16;
/// Bits for a range this long fit in cache, however few the keys.
constexpr std::uint64_t cached_bits = std::uint64_t{1} << 23;
/// About so many numbers of a range cost as much to make bits for as one search saves.
constexpr std::uint64_t bits_per_search = 64;

std::uint64_t longest_array_for(std::size_t keys) { return std::min(sparsest_array * keys, longest_array); }

/// Whether at least every other one of the first keys repeats the key before it.
bool has_runs(std::span<const PackedKeys<1>::Key> keys) {
  constexpr std::size_t sample = 64;
  if (keys.size() <= sample) return false;
  std::size_t repeats = 0;
  for (std::size_t row = 0; row < sample; ++row) repeats += keys[row][0] == keys[row + 1][0] ? 1 : 0;
  return repeats * 2 >= sample;
}

}  // namespace

template <class Use>
void WordTable::visit_keys(Use use) {
  const Keys& kept = keys();
  slots().visit(columns::batch_rows, [&](columns::Rows some) {
    for (const std::uint32_t slot : some) use(kept.kept(slot)[0], slot);
  });
}

/// There must be a key, in the table or among these.
KeyRange WordTable::range_with(KeyList more) {
  std::int64_t low = std::numeric_limits<std::int64_t>::max();
  std::int64_t high = std::numeric_limits<std::int64_t>::min();
  const auto cover = [&](std::uint64_t key, std::uint32_t /*slot*/) {
    low = std::min(low, static_cast<std::int64_t>(key));
    high = std::max(high, static_cast<std::int64_t>(key));
  };
  visit_keys(cover);
  for (const Key& key : more) cover(key[0], 0);
  return {static_cast<std::uint64_t>(low), static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low)};
}

void WordTable::locate(const std::vector<Type>& types, const Batch& batch, bool inserts, std::uint32_t* slots) {
  if (inserts && hashed_ && this->slots().used() >= next_review_) consider_array();
  KeyList asked(keys().pack(types, batch), batch.rows);
  const auto has_done_all = [&](std::size_t done) {
    asked = asked.subspan(done);
    slots += done;
    return asked.empty();
  };
  const bool may_append = ascends_ && inserts && slots_.end() + asked.size() < longest_array;
  if (may_append && has_done_all(append_ascending(asked, slots))) return;
  if (ascends_) choose_form(inserts ? asked : KeyList());
  if (!hashed_ && !inserts) return find_direct(asked, slots);
  while (!hashed_) {
    if (has_done_all(insert_direct(asked, slots))) return;
    make_room(asked);
  }
  if (!inserts && !bits_) consider_bits(asked.size());
  if (!inserts && bits_) return bits_->find(asked, slots);
  const std::size_t known = this->slots().used();
  locate_hashed(asked, inserts, slots);
  if (this->slots().used() != known) forget_bits();
}

void WordTable::erase(columns::Rows slots) {
  if (ascends_) choose_form({});
  forget_bits();
  if (hashed_) return hashed_->erase(slots);
  for (const std::uint32_t slot : slots) numbers_[keys_.kept(slot)[0] - low_] = 0;
  slots_.release(slots);
}

bool WordTable::erase_all() {
  forget_bits();
  if (hashed_) return hashed_->erase_all();
  for (std::size_t slot = 0; !ascends_ && slot < slots_.end(); ++slot) {
    // The key of an erased slot may lie outside the array.
    numbers_[std::min(keys_.kept(slot)[0] - low_, end_)] = 0;
  }
  slots_ = {};
  return true;
}

/// Stops at the first key that is lower than the one before, and tells how many came before it.
std::size_t WordTable::append_ascending(KeyList keys, std::uint32_t* slots) {
  Key* const kept = keys_.room_for(slots_.end() + keys.size() + 1);
  if (slots_.end() == 0) kept[slots_.take()] = keys[0];
  auto last = static_cast<std::uint32_t>(slots_.end() - 1);
  auto previous = static_cast<std::int64_t>(kept[last][0]);
  std::size_t row = 0;
  for (; row < keys.size(); ++row) {
    const auto key = static_cast<std::int64_t>(keys[row][0]);
    if (key < previous) break;
    last += key != std::exchange(previous, key) ? 1 : 0;
    kept[last][0] = static_cast<std::uint64_t>(key);
    slots[row] = last;
  }
  slots_ = SlotAllocator(std::size_t{last} + 1);
  return row;
}

void WordTable::find_direct(KeyList keys, std::uint32_t* slots) const {
  const auto number = [numbers = numbers_.data(), low = low_, end = end_, keys](std::size_t row) {
    return numbers + std::min(keys[row][0] - low, end);
  };
  std::size_t row = 0;
  for (const bool is_distant = end_ > cached_numbers; is_distant && row + columns::prefetch_distance < keys.size();
       ++row) {
    __builtin_prefetch(number(row + columns::prefetch_distance));
    slots[row] = *number(row) - 1;
  }
  for (; row < keys.size(); ++row) slots[row] = *number(row) - 1;
}

/// Stops at the first key that lies outside the array, and tells how many came before it.
std::size_t WordTable::insert_direct(KeyList keys, std::uint32_t* slots) {
  std::uint32_t* const numbers = numbers_.data();
  const std::uint64_t low = low_;
  const std::uint64_t end = end_;
  std::size_t row = 0;
  for (; slots_.used() != slots_.end() && row < keys.size(); ++row) {
    if (keys[row][0] - low >= end) return row;
    std::uint32_t& number = numbers[keys[row][0] - low];
    if (number == 0) {
      number = slots_.take() + 1;
      keys_.keep(number - 1, keys[row]);
    }
    slots[row] = number - 1;
  }
  if (row == keys.size()) return row;

  // Searches store nothing in the table, so their cache misses overlap. Only the keys that they miss are then inserted.
  find_direct(keys.subspan(row), slots + row);
  run_slots_.resize(std::max(run_slots_.size(), keys.size()));
  std::uint32_t* const missed = run_slots_.data();
  std::size_t misses = 0;
  for (; row < keys.size(); ++row) {
    missed[misses] = static_cast<std::uint32_t>(row);
    misses += slots[row] == absent ? 1 : 0;
  }

  // With no erased slot to use again, a new key takes the next.
  Key* const kept = keys_.room_for(slots_.end() + misses);
  auto count = static_cast<std::uint32_t>(slots_.end());
  for (const std::uint32_t miss : std::span(missed, misses)) {
    const std::uint64_t key = keys[miss][0];
    if (key - low >= end) {
      row = miss;
      break;
    }
    std::uint32_t& number = numbers[key - low];
    if (number == 0) {
      kept[count][0] = key;
      number = ++count;
    }
    slots[miss] = number - 1;
  }
  slots_ = SlotAllocator(count);
  return row;
}

/// Stretches the array over these keys, or gives it up for hashing.
void WordTable::make_room(KeyList keys) {
  std::uint64_t last = 0;
  for (const Key& key : keys) last = std::max(last, key[0] - low_);
  if (last < longest_array_for(slots_.end() + keys.size())) {
    end_ = last + 1;
    return numbers_.grow_to(end_ + 1);
  }
  choose_form(keys);
}

/// This looks at every key, so an array must leave slack for many more: below them, if they have come down.
void WordTable::choose_form(KeyList coming) {
  ascends_ = false;
  if (slots_.used() + coming.size() == 0) return;
  const std::uint64_t longest = longest_array_for(slots_.end() + coming.size());
  const KeyRange range = range_with(coming);
  const std::uint64_t slack = end_ != 0 && range.low - low_ >= end_ ? range.last / 2 : 0;
  if (range.last < longest / 2) return fill_array({range.low - slack, range.last + slack});
  next_review_ = std::max(next_review_, 2 * slots_.used() + 1);
  numbers_ = {};
  end_ = 0;
  hashed_.emplace(std::move(keys_), std::move(slots_));
}

void WordTable::fill_array(KeyRange range) {
  low_ = range.low;
  end_ = range.last + 1;
  numbers_ = {};
  numbers_.grow_to(end_ + 1);
  visit_keys([this](std::uint64_t key, std::uint32_t slot) { numbers_[key - low_] = slot + 1; });
}

void WordTable::locate_hashed(KeyList keys, bool inserts, std::uint32_t* slots) {
  if (!has_runs(keys)) return hashed_->locate(keys, inserts, slots);
  run_keys_.resize(keys.size());
  run_slots_.resize(keys.size());
  std::uint32_t run = 0;
  std::uint64_t previous = keys[0][0];
  for (std::size_t row = 0; row < keys.size(); ++row) {
    run += std::exchange(previous, keys[row][0]) != keys[row][0] ? 1 : 0;
    run_keys_[run][0] = previous;
    slots[row] = run;
  }
  hashed_->locate(KeyList(run_keys_).first(run + 1), inserts, run_slots_.data());
  for (std::uint32_t& slot : std::span(slots, keys.size())) slot = run_slots_[slot];
}

/// Keys that come in no order look sparse at first.
void WordTable::consider_array() {
  const std::size_t count = slots().used();
  next_review_ = count + count / 2;
  const KeyRange range = range_with({});
  if (range.last >= std::min(sparsest_new_array * count, longest_array / 2)) return;
  keys_ = std::move(hashed_->keys());
  slots_ = hashed_->slots();
  hashed_.reset();
  forget_bits();
  fill_array(range);
}

/// Bits are made once enough searches have come in a row to pay for them.
void WordTable::consider_bits(std::size_t rows) {
  const std::size_t count = slots().used();
  searches_ += rows;
  if (count == 0 || searches_ < std::max(searches_for_bits_, slots().end() / 2)) return;
  const KeyRange range = range_with({});
  searches_for_bits_ =
      range.last < std::max(cached_bits, sparsest_bits * count) ? range.last / bits_per_search : SIZE_MAX;
  if (searches_ >= searches_for_bits_) bits_.emplace(range, count, [this](auto use) { visit_keys(use); });
}

void WordTable::forget_bits() {
  bits_.reset();
  searches_ = searches_for_bits_ = 0;
}

}  // namespace cleave::state::hashing
