#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/spill/merger.hpp"

namespace cleave::worker {

/// Restored rows of an ordered stream, which wait to be merged back into it. The shards that saved them had reached
/// different positions, so rows that belong before them may still arrive.
class RestoredRowMerger {
 public:
  /// Each batch ascends by position. Add them all before calling anything else.
  void add(columns::Batch batch);

  /// The stream's next rows, which are below its frontier, merged with the restored ones that are. A stream that has
  /// ended has no frontier.
  std::vector<columns::Batch> release(std::vector<columns::Batch> next, std::optional<std::string_view> frontier);

  /// The same, a batch at a time, since those that were spilled may not fit in memory.
  void release(std::vector<columns::Batch> next, std::optional<std::string_view> frontier,
               const std::function<void(columns::Batch)>& take);

  /// Those in memory. It has some unless it is empty, or has spilled and released nothing yet.
  [[nodiscard]] const std::deque<columns::Batch>& rows() const { return rows_; }
  [[nodiscard]] bool empty() const { return rows_.empty() && runs_.empty(); }

  /// About what `spill` would free.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  void spill(spill::Budget& budget);
  /// Appends all its rows to two lists.
  void list(std::vector<spill::Piece>& pieces, std::vector<columns::Batch>& batches);

 private:
  void sort();

  std::deque<columns::Batch> rows_;
  bool sorted_ = false;
  std::size_t bytes_ = 0;
  spill::Budget* budget_ = nullptr;
  std::vector<spill::Run> runs_;         ///< Until the next release.
  std::optional<spill::Merger> merger_;  ///< Its rows come after `rows_`.
};

}  // namespace cleave::worker
