#pragma once

#include <vector>

#include "runtime/data/batch.hpp"

namespace cleave::worker {

/// Joins small batches whose order does not matter. A stream that gains a few rows in each round of a loop would
/// otherwise gain a batch in each, and every later round would pay for them one by one.
class Scraps {
 public:
  static bool is_one(const data::Batch& batch);

  /// Gives what is ready.
  std::vector<data::Batch> add(data::Batch scrap);
  std::vector<data::Batch> release();
  [[nodiscard]] const std::vector<data::Batch>& held() const { return held_; }

 private:
  std::vector<data::Batch> held_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace cleave::worker
