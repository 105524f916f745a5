#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/buffer.hpp"
#include "runtime/state/row_store.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {

/// Any number of rows for each slot, which can be replaced. Until a slot has two, its row has its number and is
/// overwritten in place. From then on the rows of a slot are a chain.
class TableRows {
 public:
  /// How far a walk through the rows of some slots has come.
  struct Cursor {
    std::size_t index = 0;
    std::uint32_t link = 0;  ///< Unless 0, one more than the next row of the slot at `index`.
  };
  /// Some rows, each with its slot and with that slot's index in the list that was walked.
  struct Found {
    columns::RowList indices;
    columns::RowList slots;
    columns::RowList rows;
  };

  explicit TableRows(std::vector<columns::Type> types);

  void grow_to(std::size_t slots);
  /// Drops the rows of these slots, and lists those that had any. `absent` is passed over.
  void vacate(columns::Rows slots, columns::RowList& had_rows);
  /// Adds a row to each slot. `key` tells the rows whose keys have a null, and so are never `repeated`.
  void fill(columns::Rows slots, std::span<const columns::Column> key, std::span<const columns::Column> values);
  /// Frees the texts and arrays of dropped rows, once enough has been written to pay for that.
  void collect_garbage();

  [[nodiscard]] bool is_filled(std::uint32_t slot) const { return occupancy_[slot] != Occupancy::Empty; }
  [[nodiscard]] bool has_several(std::uint32_t slot) const { return occupancy_[slot] > Occupancy::One; }
  [[nodiscard]] columns::RowList filled_slots() const;
  /// Those of these slots that have a row, each once. `absent` is passed over.
  [[nodiscard]] columns::RowList filled_among(columns::Rows slots) const;
  /// The slots that have several rows which a key can match.
  [[nodiscard]] columns::RowList repeated_slots() const;

  /// One row of each slot, which must have one or be `absent`. They are `slots` themselves, or else in `room`.
  [[nodiscard]] columns::Rows first_rows(columns::Rows slots, columns::RowList& room) const;
  /// Finds at most so many more rows of these slots. With `keeps_absent`, a slot that is `absent` has such a row.
  void walk(columns::Rows slots, Cursor& cursor, std::size_t most, bool keeps_absent, Found& found) const;
  /// Calls `use` with all the rows of these slots, at most so many at a time.
  template <class Use>
  void visit(columns::Rows slots, std::size_t most, Use use) const {
    Found found;
    for (Cursor cursor; cursor.index < slots.size();) {
      walk(slots, cursor, most, false, found);
      use(found);
    }
  }
  [[nodiscard]] const RowStore& store() const { return store_; }

 private:
  enum class Occupancy : std::uint8_t { Empty, One, Repeated, SeveralWithNull };

  std::size_t fill_in_place(columns::Rows slots);
  void start_chains();

  std::vector<columns::Type> types_;
  RowStore store_;
  columns::Buffer<Occupancy> occupancy_;
  std::size_t repeated_ = 0;  ///< How many slots are so.

  bool is_chained_ = false;
  columns::Buffer<std::uint32_t> heads_;  ///< By slot, as `Cursor::link`.
  columns::Buffer<std::uint32_t> links_;  ///< By row.
  SlotAllocator numbers_;                 ///< Of rows.

  bool has_payload_;
  std::size_t kept_bytes_ = 0;     ///< What the last collection left.
  std::size_t written_bytes_ = 0;  ///< Since then.
  bool has_garbage_ = false;
};

}  // namespace cleave::state
