#pragma once

#include <cstddef>
#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::spill {

/// Copies of batches of one layout, which wait until there are enough to be worth writing.
class WaitingRows {
 public:
  /// Whether the batch has the layout of the others.
  [[nodiscard]] bool suits(const columns::Batch& batch) const;
  /// The batch weighs so much, and may borrow its memory.
  void add(const columns::Batch& batch, std::size_t bytes);
  std::vector<columns::Batch> take();

  [[nodiscard]] bool empty() const { return batches_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::vector<columns::Batch> batches_;
  std::size_t bytes_ = 0;
};

}  // namespace cleave::spill
