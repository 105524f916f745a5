#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/columns/wide_vectors.hpp"
#include "runtime/state/slots.hpp"

// Questions about all of a batch's slots, in loops that vectorise. In a dense round the answer spares work on each row.
namespace cleave::state {

inline std::size_t count_absent_inline(columns::Rows slots) {
  std::uint32_t count = 0;
  for (const std::uint32_t slot : slots) count += slot == absent ? 1 : 0;
  return count;
}

inline std::size_t count_absent(columns::Rows slots) {
  return columns::with_wide_vectors([slots] { return count_absent_inline(slots); });
}

/// Whether there are slots, and each is so much above the one before.
inline bool step_by(columns::Rows slots, std::uint32_t step) {
  if (slots.empty() || slots.back() != slots.front() + step * (slots.size() - 1)) return false;
  return columns::with_wide_vectors([slots, step] {
    std::uint32_t differences = 0;
    std::uint32_t expected = slots.front();
    for (const std::uint32_t slot : slots) {
      differences |= slot ^ expected;
      expected += step;
    }
    return differences == 0;
  });
}

/// The rows whose slots are `absent`, or else the others. It is quickest where nearly all are alike.
inline columns::RowList rows_by_presence(columns::Rows slots, bool present) {
  constexpr std::uint32_t block = 32;
  columns::RowList rows(slots.size());
  std::uint32_t* next = rows.data();
  std::uint32_t row = 0;
  const auto sift = [&](std::size_t end) {
    for (; row < end; ++row) {
      *next = row;
      next += (slots[row] != absent) == present ? 1 : 0;
    }
  };
  while (row + block <= slots.size()) {
    const std::size_t missing = count_absent_inline(slots.subspan(row).first<block>());
    if (missing != 0 && missing != block) {
      sift(row + block);
      continue;
    }
    if ((missing == 0) == present) {
      for (std::uint32_t index = 0; index < block; ++index) next[index] = row + index;
      next += block;
    }
    row += block;
  }
  sift(slots.size());
  rows.resize(static_cast<std::size_t>(next - rows.data()));
  return rows;
}

}  // namespace cleave::state
