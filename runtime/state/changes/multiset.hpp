#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/state/changes/pending_changes.hpp"
#include "runtime/state/changes/record_lists.hpp"
#include "runtime/state/changes/record_packer.hpp"

namespace cleave::state {

/// Rows, which are the same only if their bits are, and the changes to them that have not been committed.
class Multiset {
 public:
  explicit Multiset(const std::vector<columns::Type>& types);

  /// The last column is the weight.
  void add(const columns::Batch& changes);
  void add(const columns::Batch& rows, std::int64_t weight);
  /// What is added between the last commit and the next stands for all the rows.
  void replace() { replaces_ = true; }

  void commit();
  /// Commits, and gives the net changes, with their weights last.
  std::vector<columns::Batch> take_changes();

  /// Each committed row, as often as it is there.
  [[nodiscard]] std::vector<columns::Batch> rows() const;
  /// How many those are.
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  void make_net();
  void apply_net_changes();

  RecordPacker packer_;
  PendingChanges pending_;
  RecordLists lists_;  ///< Only slot 0.
  std::size_t rows_per_batch_;
  std::int64_t size_ = 0;
  bool replaces_ = false;
};

}  // namespace cleave::state
