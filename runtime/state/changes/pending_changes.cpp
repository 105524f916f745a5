#include "runtime/state/changes/pending_changes.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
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
  count_ = index_.merge_equal(entries);
  retractions_ = 0;
  for (std::size_t at = 0; at < count_; ++at) {
    if (entries.weight(at) > 0) continue;
    if (at != retractions_) std::swap_ranges(entries[at], entries[at + 1], entries[retractions_]);
    ++retractions_;
  }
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
