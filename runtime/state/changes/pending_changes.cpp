#include "runtime/state/changes/pending_changes.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {

void PendingChanges::add(RecordPacker& packer, std::span<const columns::Column> columns, std::size_t rows,
                         columns::Rows slots, std::span<const std::int64_t> weights) {
  if (rows == 0) return;
  const std::size_t first = std::exchange(count_, count_ + rows);
  if (count_ >= absent) throw RunError("error: a round changes over 4 billion rows on one shard; use more --shards");
  most_ = std::max(most_, count_);
  words_.grow_to(count_ * (width_ + 1));
  const WeightedRecords added = all().part(first, rows).entries;
  const std::size_t step = weights.size() == 1 ? 0 : 1;
  for (std::size_t row = 0; row < rows; ++row) {
    *added[row] = slots.empty() ? 0 : slots[row];
    added.weight(row) = weights[row * step];
  }
  packer.pack(columns, rows, added.start + 1, width_ + 1);
}

void PendingChanges::add(std::uint32_t slot, const Word* record, std::int64_t weight) {
  most_ = std::max(most_, ++count_);
  words_.grow_to(count_ * (width_ + 1));
  const WeightedRecords added = all().part(count_ - 1, 1).entries;
  *added.start = slot;
  copy_record(record, added.start + 1, width_ - 1);
  added.weight(0) = weight;
}

void PendingChanges::make_net() {
  const WeightedRecords entries = all().entries;
  std::size_t insertions = 0;
  retractions_ = 0;
  for (std::size_t at = 0; at < count_; ++at) {
    insertions += entries.weight(at) > 0 ? 1 : 0;
    retractions_ += entries.weight(at) < 0 ? 1 : 0;
  }
  if (insertions == count_ || retractions_ == count_) return;
  count_ = index_.make_net(entries);
  retractions_ = 0;
  for (std::size_t at = 0; at < count_; ++at) {
    if (entries.weight(at) > 0) continue;
    if (at != retractions_) std::swap_ranges(entries[at], entries[at + 1], entries[retractions_]);
    ++retractions_;
  }
}

std::vector<columns::Batch> PendingChanges::batches(const RecordPacker& packer, std::size_t most) const {
  std::vector<columns::Batch> batches;
  std::vector<const Word*> records;
  columns::in_runs(all().size(), most, [&](std::size_t first, std::size_t count) {
    const ChangeRun changes = all().part(first, count);
    columns::Column weights = columns::Column::make({columns::Scalar::I64}, count);
    records.resize(count);
    for (std::size_t at = 0; at < count; ++at) {
      records[at] = changes.record(at);
      weights.as<std::int64_t>()[at] = changes.weight(at);
    }
    columns::Batch& batch = batches.emplace_back(columns::Batch{count});
    packer.unpack(records, batch.columns);
    batch.columns.push_back(std::move(weights));
  });
  return batches;
}

void PendingChanges::clear() {
  constexpr std::size_t harmless_words = std::size_t{1} << 17;
  if (words_.size() > harmless_words && words_.size() > 8 * most_ * (width_ + 1)) {
    words_ = {};
    index_ = {};
  }
  count_ = retractions_ = most_ = 0;
}

}  // namespace cleave::state
