#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/columns/batch.hpp"

namespace cleave::worker {

/// A row that keeps a loop from converging. The error shows the one that sorts first, so that all shard counts agree.
struct Witness {
  std::string order;  ///< Bytes that compare as the row sorts.
  std::string json;
  void serialize(auto& archive) { archive(order, json); }
};

/// The batch's row that sorts first; nothing if the rows have no columns.
std::optional<Witness> least_row(std::span<const std::string> names, const columns::Batch& batch);

void keep_least(std::optional<Witness>& least, std::optional<Witness> other);

}  // namespace cleave::worker
