#include "runtime/worker/clustering.hpp"

#include <numeric>

#include "runtime/operators/routing.hpp"

namespace cleave::worker {
namespace {

using Places = std::vector<std::vector<std::size_t>>;

/// The new place of each row of each batch. Buckets go by other bits of the hash than routing does.
Places bucket_places(const std::vector<data::Batch>& batches, const std::vector<std::size_t>& key) {
  constexpr std::size_t buckets = 1024;
  std::vector<std::size_t> starts(buckets);
  Places places;
  places.reserve(batches.size());
  for (const data::Batch& batch : batches) {
    std::vector<data::Column> columns;
    columns.reserve(key.size());
    for (const std::size_t column : key) columns.push_back(batch.columns[column]);
    operators::route_hashes(columns, places.emplace_back(batch.rows));
    for (std::size_t& hash : places.back()) ++starts[hash %= buckets];
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
  for (std::vector<std::size_t>& rows : places) {
    for (std::size_t& bucket : rows) bucket = starts[bucket]++;
  }
  return places;
}

template <std::size_t Width>
void scatter_cells(const std::byte* from, const std::vector<std::size_t>& places, std::byte* to) {
  for (std::size_t row = 0; row < places.size(); ++row)
    std::memcpy(to + places[row] * Width, from + row * Width, Width);
}

/// Takes one column out of every batch, so that only that one is ever held twice.
template <class Choose>
data::Column scatter_column(std::vector<data::Batch>& batches, const Places& places, std::size_t rows, Choose choose) {
  data::Column whole = data::Column::make(choose(batches.front()).type, rows);
  const auto payloads = std::make_shared<data::Arena>();
  for (std::size_t batch = 0; batch < batches.size(); ++batch) {
    const data::Column part = std::move(choose(batches[batch]));
    switch (data::cell_width(part.type)) {
      case 1: scatter_cells<1>(part.cells.get(), places[batch], whole.cells.get()); break;
      case 4: scatter_cells<4>(part.cells.get(), places[batch], whole.cells.get()); break;
      case 8: scatter_cells<8>(part.cells.get(), places[batch], whole.cells.get()); break;
      default: scatter_cells<sizeof(data::Text)>(part.cells.get(), places[batch], whole.cells.get());
    }
    if (part.null_flags) scatter_cells<1>(part.null_flags.get(), places[batch], whole.null_flags.get());
    payloads->hold(part.payload);
  }
  whole.payload = payloads;
  return whole;
}

}  // namespace

std::vector<data::Batch> cluster(std::vector<data::Batch> batches, const std::vector<std::size_t>& key) {
  if (batches.empty()) return {};
  const Places places = bucket_places(batches, key);
  data::Batch whole;
  for (const data::Batch& batch : batches) whole.rows += batch.rows;
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    whole.columns.push_back(scatter_column(
        batches, places, whole.rows, [column](data::Batch& batch) -> data::Column& { return batch.columns[column]; }));
  }
  if (batches.front().position) {
    whole.position = scatter_column(batches, places, whole.rows,
                                    [](data::Batch& batch) -> data::Column& { return *batch.position; });
  }
  batches.clear();
  for (std::size_t first = 0; first < whole.rows; first += data::batch_rows) {
    batches.push_back(data::slice(whole, first, std::min(data::batch_rows, whole.rows - first)));
  }
  return batches;
}

}  // namespace cleave::worker
