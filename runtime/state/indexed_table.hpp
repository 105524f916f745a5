#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "planner/ir/tables.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/table_rows.hpp"

namespace cleave::state {

class TableJournal;

/// One shard's part of a carried stream that is held from round to round. Its leading columns are a key, which may
/// repeat and may have nulls. A round reads it in place and proposes edits, and nothing changes until `commit`.
class IndexedTable {
 public:
  IndexedTable(std::vector<ir::Field> fields, std::size_t keys, ir::Settles settles);

  [[nodiscard]] columns::Fields fields() const { return fields_; }
  [[nodiscard]] std::size_t keys() const { return keys_.fields().size(); }
  /// Every slot is below it.
  [[nodiscard]] std::size_t slot_end() const { return keys_.slot_end(); }
  [[nodiscard]] const TableRows& rows() const { return rows_; }
  /// About how many rows edits and `clear` have ever added or taken away, those that are only proposed included.
  [[nodiscard]] std::uint64_t edited_rows() const { return edited_rows_; }

  /// Adds rows at once, outside a round. A column may lack an `optional`, here and in an edit.
  void load(const columns::Batch& batch);
  /// Leaves it as a new one is, but for `edited_rows`.
  void clear();

  /// The slot of each row's key, or `absent`; valid until the next call. A null matches nothing.
  columns::Rows find(const columns::Batch& batch) { return locate(batch, false); }
  /// The same, but a null is a value like any other.
  columns::Rows find_with_nulls(const columns::Batch& batch) { return locate(batch, true); }
  /// Appends these columns of some rows. A row that is `absent` gives values that may not be used.
  void gather(columns::Rows slots, columns::Rows rows, std::span<const std::size_t> wanted,
              std::vector<columns::Column>& out) const;
  /// Whole rows of these slots, in batches.
  [[nodiscard]] std::vector<columns::Batch> batches(columns::Rows slots) const;

  /// The slots that a revision must look at even if no row names their keys.
  [[nodiscard]] columns::RowList unsettled() const;
  /// This round's Edit::Revise replaces the rows of these slots, which differ. The first so many were named by a row,
  /// and the others are `unsettled`.
  void revise(columns::RowList slots, std::size_t named);
  /// Adds to the edit at that place in their order. Rows that erase need only have the key.
  void propose(std::size_t place, ir::Edit edit, columns::Batch batch);
  /// Applies what has been proposed.
  void commit();

  /// A journal of these columns that has gained every row. It is kept up for as long as the caller holds it.
  std::shared_ptr<TableJournal> start_journal(std::span<const std::size_t> kept);

  void save(Saver& out);
  void restore(const columns::Batch& saved);

 private:
  struct Proposal {
    ir::Edit edit = ir::Edit::Revise;
    std::vector<columns::Batch> batches{};
  };

  columns::Rows locate(const columns::Batch& batch, bool with_nulls);
  [[nodiscard]] columns::Fields stored_fields() const { return columns::Fields(fields_).subspan(first_stored_); }
  [[nodiscard]] std::span<const columns::Column> stored_columns(const columns::Batch& batch) const {
    return std::span(batch.columns).subspan(first_stored_);
  }
  [[nodiscard]] std::vector<columns::Column> keys_of(columns::Rows slots) const;
  columns::Rows insert_keys(const columns::Batch& batch);
  void note_rows(TableJournal& journal, columns::Rows slots, std::int64_t weight) const;
  void vacate(columns::Rows slots);
  void fill(columns::Rows slots, const columns::Batch& batch);
  void apply(ir::Edit edit, const std::vector<columns::Batch>& batches);
  void find_unsettled(const std::vector<columns::Batch>& batches);

  std::vector<ir::Field> fields_;
  ir::Settles settles_;
  /// The columns before it are read from `keys_`. That cannot be done with floats, whose zeros and NaNs it merges.
  std::size_t first_stored_;
  KeySet keys_;
  TableRows rows_;
  columns::RowList found_;

  std::vector<std::weak_ptr<TableJournal>> journals_;
  std::uint64_t edited_rows_ = 0;

  std::vector<Proposal> proposals_;
  columns::RowList proposed_slots_;  ///< Of each row of the edit that is being applied.
  columns::RowList vacated_;         ///< In this commit.

  bool all_unsettled_;
  columns::RowList unsettled_;
  bool is_revising_ = false;
  columns::RowList revised_;
  std::size_t named_ = 0;
  columns::Buffer<std::uint8_t> verdicts_;  ///< By slot. All are zero between commits.
};

}  // namespace cleave::state
