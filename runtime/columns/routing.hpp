#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "planner/ir/grid.hpp"
#include "runtime/columns/batch.hpp"

namespace cleave::columns {

/// The hash that routes rows, from XXH3 of each row's canonical key. It is independent of a KeyTable's own, and the
/// same for a value whether or not its column is optional. Checkpoints are filed by it, so it is a stored format.
void route_hashes(std::span<const Column> keys, std::span<std::uint64_t> hashes);
inline std::size_t shard_of_hash(std::uint64_t hash, std::size_t shards) { return ((hash >> 32) * shards) >> 32; }

/// Gives the hashes of `route_hashes`. But unless its grid is empty, their upper halves, which pick the shards, tell
/// where the keys are in that grid, and are the same for an i32 as for an i64. That too is a stored format.
class Router {
 public:
  explicit Router(ir::Grid grid);
  void hash(std::span<const Column> keys, std::span<std::uint64_t> hashes);

 private:
  struct Listed {
    std::uint64_t hash = 0;
    std::uint32_t upper_half = 0;  ///< 0 in an empty entry.
  };

  std::uint32_t upper_half(std::span<std::int64_t> point);
  void deal_listed(std::span<const Column> keys, std::span<std::uint64_t> hashes);
  void list(std::span<const Column> keys);
  Listed& entry_of(std::uint64_t hash);

  ir::Grid grid_;
  std::uint64_t spacing_ = 0;  ///< Between the hashes of consecutive points.
  /// The upper half, or 0, of each point of a small grid in row-major order. For listed integers that lie close
  /// together, of each from the least on, and a last 0.
  std::vector<std::uint32_t> known_;
  std::uint64_t least_listed_ = 0;
  std::vector<std::int64_t> extents_;  ///< Scratch.
  std::vector<Listed> listed_;         ///< A table of the grid's listed keys, by their ordinary hashes.
};

/// A cell of an i32 or i64 column.
inline std::int64_t integer_at(const Column& column, std::size_t row) {
  return column.type.scalar == Scalar::I32 ? column.as<const std::int32_t>()[row]
                                           : column.as<const std::int64_t>()[row];
}

/// Blocks of an ordered stream are dealt round the shards.
inline std::size_t shard_of_block(std::int64_t block, std::size_t shards) {
  const auto count = static_cast<std::int64_t>(shards);
  return static_cast<std::size_t>((block % count + count) % count);
}

}  // namespace cleave::columns
