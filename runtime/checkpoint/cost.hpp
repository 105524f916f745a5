#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace cleave::checkpoint {

/// What one checkpoint took.
struct Cost {
  std::uint64_t bytes = 0;   ///< Of its own file and its new state files.
  double pause_seconds = 0;  ///< From when no row was in flight until the workers were told to go on.
};

/// What a job has in its checkpoint folder.
struct Usage {
  struct Checkpoint {
    std::uint64_t bytes = 0;  ///< Of all the files that it needs, the older ones too.
    double age_seconds = 0;
  };
  std::optional<Checkpoint> newest{};
  std::vector<std::optional<std::uint64_t>> journal_bytes{};  ///< By input, for those that have a journal.
};

}  // namespace cleave::checkpoint
