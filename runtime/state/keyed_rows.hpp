#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/state/keyed_state.hpp"
#include "runtime/state/row_log.hpp"
#include "runtime/state/row_store.hpp"

// Whole rows by key, stored by column, for the matches that gather them.
namespace cleave::state {

/// One row for each key. Rows are appended in the order of their keys' slots, so a slot is the number of its row.
class UniqueRows : public RowStore {
 public:
  static constexpr bool one_row_a_key = true;

  explicit UniqueRows(columns::Fields fields)
      : RowStore(columns::types_of(fields)), fields_(fields.begin(), fields.end()) {}

  void grow_to(std::size_t /*slots*/) {}

  [[nodiscard]] const std::vector<ir::Field>& fields() const { return fields_; }
  /// Leaves out the keys whose rows have not been appended.
  void save(columns::Rows slots, const ValueSink& sink) const;
  void restore(columns::Rows slots, SavedValues values) { append(values, slots.size()); }

 private:
  std::vector<ir::Field> fields_;
};

/// Any number of rows for each key, chained from the newest. A *link* is a row's number plus one, and 0 ends a chain.
class RowChains {
 public:
  static constexpr bool one_row_a_key = false;

  explicit RowChains(columns::Fields fields)
      : fields_(fields.begin(), fields.end()), rows_(columns::types_of(fields)) {}

  /// Adds each row to the chain of its slot, for which there must be room.
  void add(columns::Rows slots, std::span<const columns::Column> columns);

  /// No slot from here on has a row.
  [[nodiscard]] std::size_t slot_end() const { return rows_are_slots_ ? rows_.size() : heads_.size(); }
  /// Whether each slot below `slot_end` has one row, whose number it is, as when the keys are unique and came first.
  [[nodiscard]] bool rows_are_slots() const { return rows_are_slots_; }
  /// The first link of a slot below `slot_end`.
  [[nodiscard]] std::uint32_t head(std::uint32_t slot) const { return rows_are_slots_ ? slot + 1 : heads_[slot]; }
  [[nodiscard]] std::uint32_t next(std::uint32_t link) const { return rows_are_slots_ ? 0 : links_[link - 1]; }
  [[nodiscard]] const RowStore& rows() const { return rows_; }

  void grow_to(std::size_t slots);
  /// Drops the rows, but keeps the room for them.
  void clear();
  /// Drops the rows, and frees their memory.
  void release() { *this = RowChains(fields_); }

  [[nodiscard]] const std::vector<ir::Field>& fields() const { return fields_; }
  /// Saves each row once, after the key of its slot if there are `keys`.
  void save(Saver& out, std::size_t port, const KeySet* keys);
  void restore(columns::Rows slots, SavedValues values) { add(slots, values); }

 private:
  void find_owners();

  std::vector<ir::Field> fields_;
  RowStore rows_;
  std::size_t slots_ = 0;
  // These two are empty while rows are slots.
  columns::Buffer<std::uint32_t> heads_;
  columns::Buffer<std::uint32_t> links_;
  bool rows_are_slots_ = true;
  std::optional<columns::RowList> owners_;  ///< The slot of each row, once they have been saved with keys.
  RowLog log_;
};

}  // namespace cleave::state
