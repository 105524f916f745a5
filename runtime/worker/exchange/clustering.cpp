#include "runtime/worker/exchange/clustering.hpp"

#include <utility>

#include "runtime/columns/routing.hpp"

namespace cleave::worker {
namespace {

using Indices = std::vector<std::vector<std::size_t>>;

/// The new index of each row of each batch.
Indices bucket_indices(const std::vector<columns::Batch>& batches, const std::vector<std::size_t>& key,
                       std::size_t first_shard, std::size_t shards) {
  constexpr std::size_t fewest_buckets = 1024;
  const std::size_t of_each_shard = (fewest_buckets + shards - 1) / shards;
  const std::size_t buckets = of_each_shard * shards;
  std::vector<std::size_t> starts(buckets);
  Indices indices;
  indices.reserve(batches.size());
  for (const columns::Batch& batch : batches) {
    std::vector<columns::Column> columns;
    columns.reserve(key.size());
    for (const std::size_t column : key) columns.push_back(batch.columns[column]);
    columns::route_hashes(columns, indices.emplace_back(batch.rows));
    for (std::size_t& hash : indices.back()) ++starts[hash = columns::shard_of_hash(hash, buckets)];
  }
  for (std::size_t turn = 0, rows = 0; turn < buckets; ++turn) {
    const std::size_t count = std::exchange(starts[(first_shard * of_each_shard + turn) % buckets], rows);
    rows += count;
  }
  for (std::vector<std::size_t>& rows : indices) {
    for (std::size_t& bucket : rows) bucket = starts[bucket]++;
  }
  return indices;
}

template <std::size_t Width>
void scatter_cells(const std::byte* from, const std::vector<std::size_t>& indices, std::byte* to) {
  for (std::size_t row = 0; row < indices.size(); ++row)
    std::memcpy(to + indices[row] * Width, from + row * Width, Width);
}

/// Takes one column out of every batch, so that only that one is ever held twice.
template <class Choose>
columns::Column scatter_column(std::vector<columns::Batch>& batches, const Indices& indices, std::size_t rows,
                               Choose choose) {
  columns::Column whole = columns::Column::make(choose(batches.front()).type, rows);
  const auto payloads = std::make_shared<columns::Arena>();
  for (std::size_t batch = 0; batch < batches.size(); ++batch) {
    const columns::Column part = std::move(choose(batches[batch]));
    columns::with_cell_width(
        part.type, [&](auto width) { scatter_cells<width>(part.cells.get(), indices[batch], whole.cells.get()); });
    if (part.null_flags) scatter_cells<1>(part.null_flags.get(), indices[batch], whole.null_flags.get());
    payloads->hold(part.payload);
  }
  whole.payload = payloads;
  return whole;
}

}  // namespace

std::vector<columns::Batch> cluster(std::vector<columns::Batch> batches, const std::vector<std::size_t>& key,
                                    std::size_t first_shard, std::size_t shards) {
  if (batches.empty()) return {};
  const Indices indices = bucket_indices(batches, key, first_shard, shards);
  columns::Batch whole;
  for (const columns::Batch& batch : batches) whole.rows += batch.rows;
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    whole.columns.push_back(
        scatter_column(batches, indices, whole.rows,
                       [column](columns::Batch& batch) -> columns::Column& { return batch.columns[column]; }));
  }
  if (batches.front().position) {
    whole.position = scatter_column(batches, indices, whole.rows,
                                    [](columns::Batch& batch) -> columns::Column& { return *batch.position; });
  }
  batches.clear();
  for (std::size_t first = 0; first < whole.rows; first += columns::batch_rows) {
    batches.push_back(columns::slice(whole, first, std::min(columns::batch_rows, whole.rows - first)));
  }
  return batches;
}

}  // namespace cleave::worker
