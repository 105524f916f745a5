#include "runtime/worker/exchange/blocks.hpp"

#include "runtime/columns/position.hpp"
#include "runtime/columns/routing.hpp"
#include "runtime/io/split.hpp"

namespace cleave::worker {

static_assert(std::int64_t{1} << plan::Read::block_bits == io::split_positions, "a block of an input is a split");

std::int64_t Blocks::of(std::string_view position) const { return of(columns::leading_position(position)); }

std::vector<BlockRun> Blocks::runs(const columns::Batch& batch) const {
  std::vector<BlockRun> found;
  if (batch.rows == 0) return found;
  const columns::Column& positions = batch.position.value();
  const auto block_at = [&](std::size_t row) {
    if (positions.type.scalar == columns::Scalar::Str) return of(positions.as<columns::Text>()[row].view());
    return of(positions.as<std::int64_t>()[row]);
  };
  for (std::size_t first = 0; first < batch.rows; first += found.back().rows) {
    const std::int64_t block = block_at(first);
    std::size_t inside = first;
    for (std::size_t beyond = batch.rows; beyond - inside > 1;) {
      const std::size_t middle = inside + (beyond - inside) / 2;
      (block_at(middle) == block ? inside : beyond) = middle;
    }
    found.push_back({block, first, inside + 1 - first});
  }
  return found;
}

std::vector<columns::Batch> Blocks::deal(std::span<const columns::Batch> batches, std::size_t shards) const {
  std::vector<std::vector<columns::Batch>> slices(shards);
  for (const columns::Batch& batch : batches) {
    for (const BlockRun& run : runs(batch)) {
      slices[columns::shard_of_block(run.block, shards)].push_back(columns::slice(batch, run.first, run.rows));
    }
  }
  std::vector<columns::Batch> dealt(shards);
  for (std::size_t shard = 0; shard < shards; ++shard) {
    if (!slices[shard].empty()) dealt[shard] = columns::concatenate(slices[shard]);
  }
  return dealt;
}

}  // namespace cleave::worker
