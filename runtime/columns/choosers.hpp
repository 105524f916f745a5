#pragma once

#include <span>
#include <utility>
#include <vector>

#include "runtime/columns/batch.hpp"

// A *chooser* picks the same column from any batch of one layout.
namespace cleave::columns {

inline auto column_at(std::size_t index) {
  return [index](const Batch& batch) -> const Column& { return batch.columns[index]; };
}

inline constexpr auto positions_of = [](const Batch& batch) -> const Column& { return *batch.position; };

template <class Choose>
Owner all_payloads(std::span<const Batch> batches, Choose choose) {
  std::vector<Owner> payloads;
  for (const Batch& batch : batches) {
    if (batch.rows != 0 && choose(batch).payload) payloads.push_back(choose(batch).payload);
  }
  return join_owners(std::move(payloads));
}

}  // namespace cleave::columns
