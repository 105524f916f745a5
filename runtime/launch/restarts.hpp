#pragma once

#include <cstddef>

#include "runtime/launch/worker_directory.hpp"

namespace cleave::launch {

/// Counts the restarts of a job that takes checkpoints.
class Restarts {
 public:
  [[nodiscard]] std::size_t count() const { return count_ + injected_; }

  /// Warns of one that an injected fault has caused, of which there may be any number.
  void excuse(const WorkerLost& lost);
  /// Warns of one more, or throws Aborted if that would be too many.
  void allow(const WorkerLost& lost, std::size_t checkpoints, bool live);

 private:
  std::size_t count_ = 0;
  std::size_t injected_ = 0;
  std::size_t in_a_row_ = 0;
  std::size_t checkpoints_ = 0;  ///< Committed before the last restart.
};

}  // namespace cleave::launch
