#pragma once

#include <cstdint>
#include <limits>

namespace cleave::io {

/// How far an output has come whose files are *sealed*, each as a whole, when a watermark passes its period.
struct Unsealed {
  /// So many of the last bytes that it was given hold all the rows of its open files. A resumed job gives them again.
  std::uint64_t bytes = 0;
  /// The files of all earlier periods are in place, and their rows are dropped if they come again.
  std::int64_t from = std::numeric_limits<std::int64_t>::min();
};

}  // namespace cleave::io
