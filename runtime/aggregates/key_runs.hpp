#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/columns/selection.hpp"

namespace cleave::aggregates {

/// The runs of neighbouring rows with one key, which can be combined without a table. Keys are compared by their cells,
/// so two runs in a row may have equal keys.
class KeyRuns {
 public:
  /// The key is so many leading columns. False if the runs are too short to be of use.
  bool find(const columns::Batch& batch, std::size_t keys);

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  /// The run of each row.
  [[nodiscard]] columns::Rows slots() const { return slots_; }
  /// A row of each run.
  [[nodiscard]] columns::Rows members() const { return members_; }

 private:
  bool find_in(const columns::Batch& batch, std::size_t keys, std::size_t rows);

  std::vector<std::uint8_t> starts_;  ///< Whether each row starts a run, other than the first.
  columns::RowList slots_;
  columns::RowList members_;
};

}  // namespace cleave::aggregates
