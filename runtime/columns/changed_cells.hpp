#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace cleave::columns {

/// Sets the mark of each row whose cell has other bytes than that of the row before, and leaves the other marks.
template <std::size_t width>
void mark_changed_cells(const std::byte* cells, std::span<std::uint8_t> marks) {
  for (std::size_t row = 1; row < marks.size(); ++row) {
    marks[row] |= std::memcmp(cells + row * width, cells + (row - 1) * width, width) != 0 ? 1 : 0;
  }
}

}  // namespace cleave::columns
