#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/buffer.hpp"

namespace cleave::state {

/// Stands before a large set of dense integer keys, and drops most of the keys that it has let through before. Its bit
/// for each number of their range stays in cache where the set does not. A batch is one column without nulls.
class RepeatFilter {
 public:
  /// The other rows keep their order, but not their positions.
  void drop_from(columns::Batch& keys);
  /// So many rows, counting those that were dropped, have given the set these new keys.
  void note(std::size_t rows, const columns::Batch& fresh);

 private:
  template <class Key>
  void drop_keys(columns::Batch& keys);
  void review();

  columns::Buffer<std::uint64_t> words_;
  std::uint64_t low_ = 0;
  std::uint64_t end_ = 0;  ///< An offset whose bit is never set. It stands for all that are out of range.

  std::size_t rows_ = 0;
  std::size_t keys_ = 0;
  std::size_t next_review_ = std::size_t{1} << 16;  ///< A set of fewer keys is in cache itself.
  std::int64_t least_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace cleave::state
