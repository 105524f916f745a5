#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/buffer.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/row_log.hpp"

namespace cleave::state {

/// Consecutive rows of a PackedRows, which all match one row of a batch.
struct MatchRun {
  std::uint32_t row;  ///< Of the batch.
  std::uint32_t first;
  std::uint32_t count;
};

/// The cell of each run's row, as many times as the run has rows. They are `total` in all.
columns::Column repeat_cells(const columns::Column& column, std::span<const MatchRun> runs, std::size_t total);

/// Rows that come once and are then read by key many times: a compressed sparse row index. Once it is packed, the rows
/// of each slot lie together, in the order in which they came. Integers take 32 bits if a whole column's fit.
class PackedRows {
 public:
  explicit PackedRows(columns::Fields fields);

  /// Only before `pack`. Rows whose slots are `absent` are left out.
  void add(columns::Rows slots, columns::Batch batch);
  /// Every slot is below `slot_end`.
  void pack(std::size_t slot_end);
  [[nodiscard]] bool is_packed() const { return starts_.size() != 0; }

  /// Writes the run of each slot that has rows, and tells how many those are. `runs` has room for every slot.
  std::size_t find_runs(columns::Rows slots, MatchRun* runs) const;
  /// Appends the columns of these runs, which have `total` rows. They share its texts and arrays.
  void copy_runs(std::span<const MatchRun> runs, std::size_t total, std::vector<columns::Column>& out) const;

  /// Saves each row once, after the key of its slot if there are `keys`.
  void save(Saver& out, std::size_t port, const KeySet* keys);

 private:
  struct Stored {
    bool is_narrow = false;
    columns::Buffer<std::byte> cells{};
    columns::Buffer<std::uint8_t> nulls{};
    columns::Owner payload{};
  };

  void pack_column(std::size_t column);

  std::vector<ir::Field> fields_;
  std::vector<Stored> columns_;
  std::size_t size_ = 0;
  /// A slot's first row is at the slot plus one, and its end follows that. So `absent` has an empty run at the front.
  columns::Buffer<std::uint32_t> starts_;
  RowLog log_;

  // Until it is packed:
  std::vector<columns::Batch> batches_;
  columns::Buffer<std::uint32_t> places_;  ///< The slot of each row, and then where the row goes.
};

}  // namespace cleave::state
