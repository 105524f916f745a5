#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/state/slots.hpp"
#include "runtime/state/stored_keys.hpp"

namespace cleave::state::hashing {

/// Linear probing by cache lines. Rows are matched with their first lines without a branch, while later rows are
/// hashed and their lines fetched; only the rows that are not settled there are probed one by one.
template <class Keys>
class Table {
 public:
  using Key = typename Keys::Key;

  Table() { lines_.grow_to(std::size_t{1} << (64 - shift_)); }

  /// Takes over the keys of another table, with their slots.
  Table(Keys keys, SlotAllocator slots) : keys_(std::move(keys)), slots_(std::move(slots)) {
    while (is_crowded(slots_.used())) --shift_;
    lines_.grow_to(std::size_t{1} << (64 - shift_));
    slots_.visit(stretch, [this](columns::Rows some) {
      for (const std::uint32_t slot : some) place(Keys::image(keys_.kept(slot)), slot + 1);
    });
  }

  void locate(const std::vector<Type>& types, const Batch& batch, bool inserts, std::uint32_t* slots) {
    locate({keys_.pack(types, batch), batch.rows}, inserts, slots);
  }

  void locate(std::span<const Key> keys, bool inserts, std::uint32_t* slots) {
    for (std::size_t first = 0; first < keys.size(); first += stretch) {
      const std::size_t rows = std::min(stretch, keys.size() - first);
      while (inserts && is_crowded(slots_.used() + rows)) grow();
      (this->*(inserts ? &Table::locate_stretch<true> : &Table::locate_stretch<false>))(&keys[first], rows,
                                                                                        slots + first);
    }
    asked_ += keys.size();
  }

  void erase(columns::Rows slots) {
    std::array<std::size_t, lead> homes;
    columns::in_runs(slots.size(), lead, [&](std::size_t first, std::size_t count) {
      for (std::size_t index = 0; index < count; ++index) {
        homes[index] = Keys::image(keys_.kept(slots[first + index])).hash() >> shift_;
        __builtin_prefetch(&lines_[homes[index]], 1);
      }
      for (std::size_t index = 0; index < count; ++index) remove(homes[index], slots[first + index] + 1);
    });
    keys_.release(slots);
    slots_.release(slots);
  }

  /// Starts again from slot 0, and keeps its lines. False, with nothing done, if there are far too many for the keys
  /// that it had. Only for keys that own no memory.
  bool erase_all() {
    constexpr std::size_t spare_lines = 64;
    const std::size_t lines = lines_.size();
    if (lines > spare_lines + 8 * slots_.used()) return false;
    lines_.clear();
    lines_.grow_to(lines);
    slots_ = {};
    return true;
  }

  /// Whether so many rows have been too long for their images that larger images would be faster.
  [[nodiscard]] bool is_too_narrow() const { return overlong_ > asked_ / 16; }
  [[nodiscard]] const SlotAllocator& slots() const { return slots_; }
  [[nodiscard]] Keys& keys() { return keys_; }

 private:
  using Image = typename Keys::Image;
  using Bucket = Line<Image>;
  static constexpr std::size_t cached_entries = std::size_t{1} << 16;
  static constexpr std::size_t stretch = 512;
  static constexpr std::size_t lead = 32;  ///< How many rows the hashing is ahead of the matching.

  /// Stands in for the first line of an image that is not whole. It is full and matches none, so the row is probed.
  static constexpr Bucket undecided = [] {
    Bucket line{};
    line.entries.back().number = 1;
    return line;
  }();

  /// A table that fits in cache is kept sparse, so that nearly every key is in its first line.
  [[nodiscard]] bool is_crowded(std::size_t keys) const {
    const std::size_t entries = Bucket::room << (64 - shift_);
    return keys * (entries < cached_entries ? 6 : 3) > entries * 2;
  }

  template <bool inserts>
  void locate_stretch(const Key* keys, std::size_t rows, std::uint32_t* slots) {
    std::array<Image, stretch> images;
    std::array<const Bucket*, stretch> homes;
    std::array<std::uint32_t, stretch> missed;
    std::size_t misses = 0;
    Bucket* const lines = lines_.data();
    const int shift = shift_;
    const auto fetch = [&](std::size_t row) {
      const Image image = Keys::image(keys[row]);
      homes[row] = lines + (image.hash() >> shift);
      __builtin_prefetch(homes[row]);
      if (!Keys::is_whole(image)) [[unlikely]]
        homes[row] = &undecided;
      for (std::size_t word = 0; word < image.words.size(); ++word) images[row].words[word] = image.words[word];
      columns::store(&images[row].rest, std::uint64_t{image.rest});
    };
    const auto match = [&](std::size_t row) {
      const Bucket& home = *homes[row];
      const std::uint32_t matches = home.matches(images[row]);
      const std::uint32_t number = home.first_of(matches).number;
      slots[row] = number - 1;
      missed[misses] = static_cast<std::uint32_t>(row);
      // An empty entry, whether it matched or is the last, shows that the key is not in the table.
      misses += inserts ? int{matches == 0} | int{number == 0} : int{matches == 0} & int{number != 0};
    };
    const std::size_t ahead = std::min(lead, rows);
    for (std::size_t row = 0; row < ahead; ++row) fetch(row);
    for (std::size_t row = ahead; row < rows; ++row) {
      fetch(row);
      match(row - lead);
    }
    for (std::size_t row = rows - ahead; row < rows; ++row) match(row);

    const std::span unsettled(missed.data(), misses);
    for (const std::uint32_t row : unsettled) __builtin_prefetch(homes[row] + int{homes[row]->is_full()});
    if constexpr (std::is_same_v<Key, Text>) {
      if (overlong_ != 0 && slots_.used() > cached_entries / 4) fetch_copies(unsettled, images);
    }
    for (const std::uint32_t row : unsettled) slots[row] = probe(keys[row], images[row], inserts);
  }

  /// A key that is longer than its image is confirmed against its copy, which lies two cache misses away.
  /// It is inlined because GCC drops a call to a function that only prefetches.
  [[gnu::always_inline]] void fetch_copies(std::span<const std::uint32_t> rows,
                                           const std::array<Image, stretch>& images) const {
    std::array<const Text*, stretch> copies;
    std::size_t count = 0;
    for (const std::uint32_t row : rows) {
      if (Keys::is_whole(images[row])) continue;
      const Bucket& home = lines_[images[row].hash() >> shift_];
      const std::uint32_t number = home.first_of(home.matches(images[row])).number;
      if (number == 0) continue;
      copies[count] = &keys_.kept(number - 1);
      __builtin_prefetch(copies[count++]);
    }
    for (const Text* const copy : std::span(copies.data(), count)) {
      const std::string_view text = copy->view();
      __builtin_prefetch(text.data());
      __builtin_prefetch(text.data() + text.size());
    }
  }

  std::uint32_t probe(const Key& key, const Image& image, bool inserts) {
    const bool whole = Keys::is_whole(image);
    overlong_ += whole ? 0 : 1;
    for (std::size_t line = image.hash() >> shift_;; line = (line + 1) & (lines_.size() - 1)) {
      Bucket& bucket = lines_[line];
      for (std::uint32_t matches = bucket.matches(image); matches != 0; matches &= matches - 1) {
        const std::uint32_t number = bucket.first_of(matches).number;
        if (number != 0 && (whole || keys_.holds(number - 1, key))) return number - 1;
      }
      if (bucket.is_full()) continue;
      if (!inserts) return absent;
      const std::uint32_t slot = slots_.take();
      keys_.keep(slot, key);
      bucket.add(image, slot + 1);
      return slot;
    }
  }

  /// Enters a key that is kept already.
  void place(const Image& image, std::uint32_t number) {
    std::size_t line = image.hash() >> shift_;
    while (lines_[line].is_full()) line = (line + 1) & (lines_.size() - 1);
    lines_[line].add(image, number);
  }

  /// Leaves no tombstone, so searches pay nothing for it. A search stops at a line that is not full, so the gap in one
  /// that was is filled with a later key that had to pass it, and so on.
  void remove(std::size_t home, std::uint32_t number) {
    const std::size_t mask = lines_.size() - 1;
    std::size_t gap = home;
    const auto find = [&] { return std::ranges::find(lines_[gap].entries, number, &Image::number); };
    for (; find() == lines_[gap].entries.end(); gap = (gap + 1) & mask) {
      ensure(lines_[gap].is_full(), "a slot that is erased is in use");
    }
    bool was_full = lines_[gap].is_full();
    lines_[gap].remove(*find());
    for (std::size_t line = (gap + 1) & mask; was_full; line = (line + 1) & mask) {
      Bucket& later = lines_[line];
      was_full = later.is_full();
      const auto passed = std::ranges::find_if(later.entries, [&](const Image& entry) {
        return entry.number != 0 && ((line - (entry.hash() >> shift_)) & mask) >= ((line - gap) & mask);
      });
      if (passed == later.entries.end()) continue;
      lines_[gap].add(*passed, passed->number);
      later.remove(*passed);
      gap = line;
    }
  }

  /// Grows in place, since the first touch of a page costs more than the rehashing of its keys. Lines are emptied from
  /// the last to the first, and a key moves to about twice its place, which has been emptied already.
  void grow() {
    if (lines_.size() * Bucket::room == std::size_t{1} << 32) {
      throw RunError("error: one shard holds over 2.8 billion different keys; use more --shards");
    }
    std::size_t unmoved = lines_.size();
    lines_.grow_to(unmoved * 2);
    --shift_;
    std::array<Image, stretch> taken;
    std::vector<Image> strays;
    while (unmoved != 0) {
      std::size_t count = 0;
      while (unmoved != 0 && count + Bucket::room <= stretch) {
        for (Image& entry : lines_[--unmoved].entries) {
          taken[count] = entry;
          count += entry.number != 0 ? 1 : 0;
          entry = {};
        }
      }
      for (const Image& entry : std::span(taken.data(), count)) {
        std::size_t line = entry.hash() >> shift_;
        while (line >= unmoved && line < lines_.size() && lines_[line].is_full()) ++line;
        if (line >= unmoved && line < lines_.size()) {
          lines_[line].add(entry, entry.number);
        } else {
          strays.push_back(entry);
        }
      }
    }
    for (const Image& entry : strays) place(entry, entry.number);
  }

  Keys keys_;
  columns::Buffer<Bucket> lines_;
  SlotAllocator slots_;
  int shift_ = 62;
  std::size_t asked_ = 0;
  std::size_t overlong_ = 0;  ///< Of the rows asked, those that were probed because their images were not whole.
};

}  // namespace cleave::state::hashing
