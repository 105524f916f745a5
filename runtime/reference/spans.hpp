#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/reference/stream.hpp"

namespace cleave::reference {

/// Goes through the input of a SpanRows, one span at a time.
class SpanCursor {
 public:
  /// `sorted` must outlive it.
  SpanCursor(const ir::Graph& graph, ir::NodeId span_rows, const Stream& sorted);

  /// The start of the earliest span whose rows are not yet taken.
  [[nodiscard]] std::optional<std::int64_t> next() const;
  /// Those rows, if the span has this start.
  Stream take(std::int64_t start);

 private:
  const Stream& sorted_;
  std::size_t column_;
  std::size_t taken_ = 0;
};

}  // namespace cleave::reference
