#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/spill/budget.hpp"
#include "runtime/spill/piece.hpp"
#include "runtime/spill/waiting_rows.hpp"

namespace cleave::spill {

/// Rows on disk, which come back in the order in which they were added. A copy shares them, and so reads them again.
/// The batches may differ in layout, and rows of two layouts never come back as one batch.
class Run {
 public:
  explicit Run(Budget& budget) : budget_(&budget) {}

  /// Small batches are copied, and wait until they make a piece. The batch may be empty, and may borrow its memory.
  void add(const columns::Batch& batch);
  /// Writes the rows that wait.
  void flush();
  /// The next piece, or nothing if there is none. Its room on disk is given back.
  std::optional<columns::Batch> take();

  [[nodiscard]] bool empty() const { return rows_ == 0; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// About what its rows would weigh in memory.
  [[nodiscard]] std::size_t bytes() const { return bytes_ + waiting_.bytes(); }
  /// Flushes, and appends its pieces to a list, as for a PieceLog.
  void list(std::vector<Piece>& pieces);

 private:
  void write(const columns::Batch& batch);

  Budget* budget_;
  std::vector<std::optional<Piece>> pieces_;  ///< Those before `next_` have been taken.
  std::size_t next_ = 0;
  WaitingRows waiting_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace cleave::spill
