#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "runtime/columns/batch.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::worker {

/// For the first row of a kind that a live job skips.
std::string first_skip_warning(std::string_view place, std::string_view kind, std::string_view reason);

/// Holds the bad and late rows that one input has skipped until they are known to count. Those beyond a limit never do.
class DroppedRows {
 public:
  /// `line` is the row's line in `--rejects`, if the job has that. A `warning` is given once the row counts.
  void add(std::int64_t position, bool late, std::string line, std::string warning = {});
  /// Counts and forgets the rows below a position, and returns their lines in the input's order.
  std::string count_below(std::int64_t position, io::Dropped& counts);

  /// For a checkpoint. The batch borrows the lines.
  [[nodiscard]] columns::Batch as_batch() const;
  void restore(const columns::Batch& batch);

 private:
  struct Row {
    bool late;
    std::string line;
    std::string warning;
  };

  std::multimap<std::int64_t, Row> rows_;
};

}  // namespace cleave::worker
