#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/aggregates/window_grid.hpp"

namespace cleave::aggregates {

/// Numbers runs of consecutive windows. A window without keys takes the number of its *block* as one.
class WindowBlocks {
 public:
  WindowBlocks(std::int64_t every, std::int64_t length) : every_(every), length_(length) {}

  /// The blocks of a pane's first and last windows. It must have some.
  [[nodiscard]] std::int64_t first_of(const WindowGrid::Pane& pane) const {
    return block_of(pane.latest / every_ - (pane.windows - 1));
  }
  [[nodiscard]] std::int64_t last_of(const WindowGrid::Pane& pane) const { return block_of(pane.latest / every_); }

  /// The pane with only the windows of one of its blocks.
  [[nodiscard]] WindowGrid::Pane within(WindowGrid::Pane pane, std::int64_t block) const {
    const __int128_t latest = pane.latest / every_;
    const __int128_t first = __int128_t{block} * length_;
    const __int128_t last = std::min(latest, first + length_ - 1);
    pane.windows = static_cast<std::int64_t>(last - std::max(latest - pane.windows + 1, first) + 1);
    pane.latest = static_cast<std::int64_t>(last * every_);
    return pane;
  }

  /// Whether the window with this start is the last of its block.
  [[nodiscard]] bool ends_block(std::int64_t start) const {
    const std::int64_t rest = start / every_ % length_;
    return rest == length_ - 1 || rest == -1;
  }

 private:
  [[nodiscard]] std::int64_t block_of(std::int64_t window) const {
    return window / length_ - (window % length_ < 0 ? 1 : 0);
  }

  std::int64_t every_;
  std::int64_t length_;
};

}  // namespace cleave::aggregates
