#pragma once

#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::worker {

/// Joins small batches, in order, since operators pay for each: the slices of an exchange between many shards, or the
/// few rows that a stream gains in each round of a loop.
class BatchCoalescer {
 public:
  /// Whether a batch is small enough to be worth joining.
  static bool is_small(const columns::Batch& batch);

  /// Returns the joined rows once there are enough, and until then nothing.
  std::vector<columns::Batch> add(columns::Batch small);
  std::vector<columns::Batch> release();
  [[nodiscard]] const std::vector<columns::Batch>& held() const { return held_; }

 private:
  std::vector<columns::Batch> held_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace cleave::worker
