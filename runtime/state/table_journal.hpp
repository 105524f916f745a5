#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/state/changes/pending_changes.hpp"
#include "runtime/state/changes/record_packer.hpp"

namespace cleave::state {

/// The rows that a table has gained and lost since one reader last asked. Its memory follows the net changes, however
/// often a row changes meanwhile.
class TableJournal {
 public:
  /// It keeps these of the table's columns.
  TableJournal(columns::Fields table, std::span<const std::size_t> kept);

  [[nodiscard]] std::span<const std::size_t> kept() const { return kept_; }
  /// Notes rows of the kept columns, each of which may lack an `optional`.
  void add(columns::Batch rows, std::int64_t weight);
  /// The net changes, with their weights last. It then starts anew.
  std::vector<columns::Batch> take();

 private:
  void make_net();

  std::vector<std::size_t> kept_;
  std::vector<ir::Field> fields_;
  RecordPacker packer_;
  PendingChanges pending_;
  std::size_t net_rows_ = 0;  ///< When they were last made net.
};

}  // namespace cleave::state
