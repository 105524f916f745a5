#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "runtime/columns/batch.hpp"

namespace cleave::io {

/// A test of one field that is known only once the job runs, such as whether a join has the key. Like a source's
/// condition it is necessary, not sufficient, so a decoder may leave out good rows that fail it, or ignore it.
struct KeyFilter {
  std::size_t field = 0;  ///< It is a scalar, and needed.
  /// Sets a byte for each of so many cells: 1 if it may pass, or else 0. The cells may be those of a dictionary, and
  /// the column need not be optional then, so the answer must depend on the value alone.
  std::function<void(const columns::Column& cells, std::size_t count, std::uint8_t* passes)> test;
};

}  // namespace cleave::io
