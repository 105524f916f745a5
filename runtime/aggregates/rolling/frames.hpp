#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/aggregates/rolling/slider.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/state/row_log.hpp"
#include "runtime/state/row_store.hpp"

namespace cleave::aggregates::rolling {

/// The rows of every key's frame. They are numbered as they come, in one store, so those that leave together lie close
/// together. Once most of the store has left, the rest moves to another.
///
/// Rows leave in the order of the store if frames are of time, or if there is only one. Otherwise each frame is a
/// linked list.
class Frames {
 public:
  struct Shape {
    std::int64_t size = 1;  ///< Rows or microseconds.
    bool is_timed = false;  ///< The first column is a time. It never falls, and nulls come first.
    bool is_keyed = false;  ///< Otherwise every slot is 0.
  };

  /// What `enter` did. It is valid until the next call.
  struct Change {
    Movement movement;
    std::vector<columns::Column> leaving{};
    columns::RowList emptied{};  ///< The slots that no longer have a row.
  };

  Frames(const std::vector<columns::Type>& types, Shape shape);

  /// Adds one or more rows to the frames in these slots, which are below `slot_end`. In frames of time, a row pushes
  /// out the old rows of every key.
  Change enter(columns::Rows slots, std::size_t slot_end, Arguments rows);

  /// Shows the rows that `out` lacks: their slots, their columns, and a last one of numbers that rise within each
  /// frame. A row may stay in `out` after it has left. When the rows enter again in order, it leaves again.
  void save(state::Segments* out, std::size_t batch_rows,
            const std::function<void(columns::Rows slots, std::vector<columns::Column>)>& show);

 private:
  struct Frame {
    std::uint32_t newest = 0;
    // Only of a list.
    std::uint32_t oldest = 0;
    std::uint32_t rows = 0;
  };

  [[nodiscard]] bool has_lists() const { return shape_.is_keyed && !shape_.is_timed; }
  // Each of these takes the rows of the store from `first` on, and fills `left_before_`.
  void move_lists(std::size_t first, Change& change);
  void move_queue(std::size_t first, Change& change);
  void count_by_rows(std::size_t first);
  void count_by_time(std::size_t first);

  void link(std::uint32_t row, Frame& frame);
  /// Of a row from `start_` on.
  [[nodiscard]] bool holds(std::size_t row) const { return !has_lists() || row >= frames_[slots_[row]].oldest; }
  [[nodiscard]] columns::RowList held_rows(state::SlotRun run) const;
  void compact();

  Shape shape_;
  std::size_t columns_;
  state::RowStore store_;
  state::RowStore spare_;
  columns::Buffer<std::uint32_t> slots_;  ///< Of each stored row.
  columns::Buffer<std::uint32_t> next_;   ///< The row after each in its list.
  std::vector<Frame> frames_;             ///< By slot.
  std::size_t start_ = 0;                 ///< No row below it is held.
  std::size_t held_ = 0;
  state::RowLog log_;

  columns::RowList left_before_;
  columns::RowList leaving_rows_;
  columns::RowList leaving_slots_;
};

}  // namespace cleave::aggregates::rolling
