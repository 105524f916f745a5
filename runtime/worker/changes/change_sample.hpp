#pragma once

#include <cstdint>
#include <vector>

#include "runtime/worker/shard.hpp"

namespace cleave::worker {

/// Estimates how many rows of a stream differ between two rounds, from those whose hashes are low.
class ChangeSample {
 public:
  void remember(const LoopBuffer& rows);
  /// About how many rows have come or gone since `remember`.
  [[nodiscard]] std::uint64_t compare(const LoopBuffer& rows) const;

 private:
  [[nodiscard]] std::vector<std::uint64_t> sample(const LoopBuffer& rows) const;

  std::uint64_t rows_each_ = 1;  ///< That one sampled row stands for.
  std::vector<std::uint64_t> hashes_;
};

std::uint64_t count_rows(const LoopBuffer& rows);

}  // namespace cleave::worker
