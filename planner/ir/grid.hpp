#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "planner/ir/tagged.hpp"

namespace cleave::ir {

/// The values that one column of a key is expected to have. One of the lists is empty.
struct KeyValues {
  std::vector<std::int64_t> integers{};  ///< Of a column whose cells are integers or bools.
  std::vector<std::string> texts{};

  [[nodiscard]] std::size_t size() const { return integers.size() + texts.size(); }
  auto operator<=>(const KeyValues&) const = default;
  void serialize(auto& archive) { archive(tagged("integers", integers), tagged("texts", texts)); }
};

/// Makes a hash route keep neighbours together. The key's integers, modulo the extents, are a point of this grid, and
/// each shard gets a compact part of it. Any grid is correct for any rows; one that fits them spreads them evenly.
struct Grid {
  std::vector<std::int64_t> extents{};  ///< Above zero, one for each column of the key. None for an ordinary hash.
  /// The parts are diagonal bands, not blocks. Those are even for a grid of any shape that is at least as long.
  bool diagonal = false;
  /// In place of `extents`, for a key with few values: those of each column. Their combinations are spaced evenly over
  /// the hashes, with neighbours far apart. Any other key keeps its ordinary hash.
  std::vector<KeyValues> listed{};

  [[nodiscard]] bool empty() const { return extents.empty() && listed.empty(); }
  auto operator<=>(const Grid&) const = default;
  void serialize(auto& archive) {
    archive(tagged("extents", extents), tagged("diagonal", diagonal), tagged("listed", listed));
  }
};

/// The remainder that is never negative. `extent` is above zero.
constexpr std::int64_t wrapped(std::int64_t key, std::int64_t extent) {
  if (key >= 0 && key < extent) return key;
  const std::int64_t remainder = key % extent;
  return remainder < 0 ? remainder + extent : remainder;
}

}  // namespace cleave::ir
