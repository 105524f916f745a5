#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/selection.hpp"
#include "runtime/spill/run.hpp"

namespace cleave::spill {

/// Runs between which rows are divided by their keys. Each keeps the order of its rows.
///
/// The hash is unrelated to those of routing, of tables and of other levels. So a partition that is still too large can
/// be divided at the next level, unless it is one key. Two sets of one level agree, whichever of their keys are
/// optional.
class Partitions {
 public:
  explicit Partitions(Budget& budget, std::size_t level = 0);

  [[nodiscard]] std::size_t size() const { return runs_.size(); }
  [[nodiscard]] std::size_t level() const { return level_; }
  /// The partition of each row.
  [[nodiscard]] columns::RowList locate(std::span<const columns::Column> keys, std::size_t rows) const;

  /// By so many leading columns. The batch may be empty, and may borrow its memory.
  void add(const columns::Batch& batch, std::size_t keys);
  /// By what `locate` gave.
  void add(const columns::Batch& batch, columns::Rows partitions);
  /// Writes the rows that wait.
  void flush();

  Run& operator[](std::size_t partition) {
    divide_waiting();
    return runs_[partition];
  }
  /// Flushes, and appends the pieces of all to a list, as for a PieceLog.
  void list(std::vector<Piece>& pieces);

 private:
  void divide_waiting();
  void divide(std::span<const columns::Batch> batches, columns::Rows partitions);

  std::size_t level_;
  std::vector<Run> runs_;
  /// Rows are divided once there are enough to make a piece of each partition's share.
  std::size_t divided_bytes_;
  WaitingRows waiting_;
  columns::RowList waiting_partitions_;
};

}  // namespace cleave::spill
