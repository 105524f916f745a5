#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "runtime/state/timelines.hpp"

namespace cleave::state {

/// Finds the newest row that a key has at a time. Times that lie close together move a cursor for each key. Those that
/// are scattered over a large store are searched for many at once, so that their cache misses overlap.
class AsOfSearch {
 public:
  /// The store has been given these times, or has dropped rows.
  void note_added(const columns::Column& times, std::size_t rows);
  void note_change() {
    ++version_;
    scattered_rows_ = 0;
    directories_.clear();
  }

  /// For each slot and time, the last of the rows with the greatest time that is not above it, or `absent`.
  columns::RowList find(Timelines& store, columns::Rows slots, const std::int64_t* times);

 private:
  /// `row` is the answer for the times from `first` to `last`.
  struct Cursor {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::uint32_t row = absent;
    std::uint32_t passed = 0;   ///< How many of the key's moments are at or below those times.
    std::uint64_t version = 0;  ///< It holds only while this is `version_`.
    std::span<const Moment> moments{};
  };

  /// Cuts a key's time into equal buckets, so that a search need look at only one of them.
  struct Directory {
    const Moment* moments = nullptr;
    double first = 0;
    double buckets_a_tick = 0;
    double last_bucket = 0;
    std::size_t offset = 0;  ///< Of its first bucket in `bucket_starts_`.

    [[nodiscard]] std::size_t bucket_of(std::int64_t time) const {
      const double bucket = std::clamp((static_cast<double>(time) - first) * buckets_a_tick, 0.0, last_bucket);
      return offset + static_cast<std::uint32_t>(bucket);
    }
  };

  void make_directories(Timelines& store);
  [[nodiscard]] bool is_scattered(const Timelines& store, std::span<const std::int64_t> times) const;
  Cursor& cursor_of(Timelines& store, std::uint32_t slot) {
    Cursor& cursor = cursors_[slot];
    if (cursor.version != version_) [[unlikely]]
      renew(cursor, store[slot]);
    return cursor;
  }
  void renew(Cursor& cursor, Timeline& line) const;
  static void place(Cursor& cursor, std::size_t passed);
  static void move(Cursor& cursor, std::int64_t time);
  void search_together(Timelines& store, columns::Rows slots, const std::int64_t* times, std::uint32_t* found);

  std::vector<Cursor> cursors_;  ///< By slot.
  std::uint64_t version_ = 1;
  std::size_t scattered_rows_ = 0;      ///< Searched for since the last change. They pay for the directories.
  std::vector<Directory> directories_;  ///< By slot, or empty.
  /// For each bucket, and for the end of each key: the last moment before it, or else the key's first.
  std::vector<std::uint32_t> bucket_starts_;
  std::int64_t lowest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace cleave::state
