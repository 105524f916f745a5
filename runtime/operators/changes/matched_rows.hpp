#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/columns/selection.hpp"
#include "runtime/state/changes/record_packer.hpp"

namespace cleave::operators {

/// The rows that a match of changes is about to emit: each is a key's slot, a record of each side and a weight.
struct MatchedRows {
  explicit MatchedRows(std::size_t room) : slots(room), lefts(room), rights(room), weights(room) {}

  [[nodiscard]] std::size_t room() const { return slots.size() - count; }
  void add(std::uint32_t slot, const state::Word* left, const state::Word* right, std::int64_t weight) {
    const std::size_t at = count++;
    slots[at] = slot;
    lefts[at] = left;
    rights[at] = right;
    weights[at] = weight;
  }

  columns::RowList slots;
  std::vector<const state::Word*> lefts;
  std::vector<const state::Word*> rights;
  std::vector<std::int64_t> weights;
  std::size_t count = 0;
};

}  // namespace cleave::operators
