#include "runtime/spill/partitions.hpp"

#include <utility>

#include "runtime/columns/routing.hpp"

namespace cleave::spill {

Partitions::Partitions(Budget& budget, std::size_t level)
    : level_(level), runs_(budget.fan_out(), Run(budget)), divided_bytes_(size() * budget.piece_bytes() * 3 / 4) {}

columns::RowList Partitions::locate(std::span<const columns::Column> keys, std::size_t rows) const {
  std::vector<std::uint64_t> hashes(rows);
  columns::route_hashes(keys, hashes);
  columns::RowList partitions(rows);
  // SplitMix64, with the level as its step.
  const std::uint64_t seed = (level_ + 1) * 0x9E3779B97F4A7C15;
  for (std::size_t row = 0; row < rows; ++row) {
    std::uint64_t word = hashes[row] + seed;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    partitions[row] = static_cast<std::uint32_t>(columns::shard_of_hash(word, size()));
  }
  return partitions;
}

void Partitions::add(const columns::Batch& batch, std::size_t keys) {
  if (batch.rows != 0) add(batch, locate(std::span(batch.columns).first(keys), batch.rows));
}

void Partitions::add(const columns::Batch& batch, columns::Rows partitions) {
  if (batch.rows == 0) return;
  const std::size_t bytes = columns::weigh(batch) + batch.rows;
  if (bytes >= divided_bytes_ || !waiting_.suits(batch)) divide_waiting();
  if (bytes >= divided_bytes_) return divide({&batch, 1}, partitions);
  waiting_.add(batch, bytes);
  waiting_partitions_.insert(waiting_partitions_.end(), partitions.begin(), partitions.end());
  if (waiting_.bytes() >= divided_bytes_) divide_waiting();
}

void Partitions::divide_waiting() {
  if (!waiting_.empty()) divide(waiting_.take(), std::exchange(waiting_partitions_, {}));
}

void Partitions::divide(std::span<const columns::Batch> batches, columns::Rows partitions) {
  const std::vector<columns::Batch> parts = columns::partition(batches, partitions, size());
  for (std::size_t part = 0; part < size(); ++part) runs_[part].add(parts[part]);
}

void Partitions::flush() {
  divide_waiting();
  for (Run& run : runs_) run.flush();
}

void Partitions::list(std::vector<Piece>& pieces) {
  divide_waiting();
  for (Run& run : runs_) run.list(pieces);
}

}  // namespace cleave::spill
