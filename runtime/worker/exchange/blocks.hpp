#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/columns/batch.hpp"

namespace cleave::worker {

/// Rows of a batch that stand together and lie in one block.
struct BlockRun {
  std::int64_t block = 0;
  std::size_t first = 0;
  std::size_t rows = 0;
  bool operator==(const BlockRun&) const = default;
};

/// Divides an ordered stream into blocks: runs of positions that agree but for the low bits of their leading i64.
/// Blocks ascend with the positions. Their numbers may be negative, and most may have no rows.
class Blocks {
 public:
  explicit Blocks(unsigned bits) : bits_(bits) {}
  /// Those of a stream that is distributed by Route::Blocks, or is to be.
  Blocks(const plan::Plan& plan, const plan::Port& port) : Blocks(plan.block_bits(port)) {}

  [[nodiscard]] std::int64_t of(std::int64_t position) const { return position >> bits_; }
  /// Of position bytes. No row at or past a frontier is in a lower block than the frontier's.
  [[nodiscard]] std::int64_t of(std::string_view position) const;

  /// All the rows of a batch that ascends by position, a run for each block.
  [[nodiscard]] std::vector<BlockRun> runs(const columns::Batch& batch) const;
  /// For each shard, the rows of the blocks that `columns::shard_of_block` gives it. Exchanges and restores use it.
  [[nodiscard]] std::vector<columns::Batch> deal(std::span<const columns::Batch> batches, std::size_t shards) const;

 private:
  unsigned bits_;
};

}  // namespace cleave::worker
