#pragma once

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
  void note_change() { ++version_; }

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
  std::int64_t lowest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace cleave::state
