#include "runtime/state/hot_keys.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/columns/routing.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {

// A key with a share `s` of the rows comes to have a count of `2 * s * period_`.
HotKeyFinder::HotKeyFinder(std::size_t shards, std::size_t batch_rows)
    : hot_count_(std::clamp<std::size_t>(batch_rows / 4, 2, 24)),
      period_(2 * hot_count_ * std::min<std::size_t>(shards, 256)),
      stride_(std::clamp<std::size_t>(batch_rows / 32, 1, 128)) {}

columns::RowList HotKeyFinder::observe(const columns::Batch& keys) {
  constexpr std::size_t periods_of_warmth = 3;
  columns::RowList rows;
  // Uneven gaps, so that keys which come in a cycle are all sampled.
  for (; skipped_ < keys.rows; skipped_ += 1 + (random_ >> 32) % (2 * stride_ - 1)) {
    rows.push_back(static_cast<std::uint32_t>(skipped_));
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
  }
  skipped_ -= keys.rows;
  if (rows.empty()) return rows;

  // The counts add up to less than two periods.
  entries_.resize(std::bit_ceil(4 * period_));
  std::vector<std::uint64_t> hashes(rows.size());
  columns::route_hashes(columns::gather(keys, rows).columns, hashes);
  const columns::RowList hot = columns::rows_where(rows.size(), [&](std::size_t sample) {
    if (++sampled_ > period_) end_period();
    Entry& entry = entry_of(hashes[sample]);
    entry.hash = hashes[sample];
    if (++entry.count < hot_count_ || std::exchange(entry.reported, true)) return false;
    warm_periods_ = periods_of_warmth;
    return true;
  });
  return columns::pick(rows, hot);
}

void HotKeyFinder::grow_wary() {
  constexpr std::size_t longest_stride = std::size_t{1} << 24;
  stride_ = std::min(2 * stride_, longest_stride);
}

HotKeyFinder::Entry& HotKeyFinder::entry_of(std::uint64_t hash) {
  const std::size_t mask = entries_.size() - 1;
  std::size_t at = hash & mask;
  while (entries_[at].count != 0 && entries_[at].hash != hash) at = (at + 1) & mask;
  return entries_[at];
}

void HotKeyFinder::end_period() {
  for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(entries_.size()))) {
    if (entry.count > 1) entry_of(entry.hash) = {entry.hash, entry.count / 2};
  }
  sampled_ = 1;
  if (warm_periods_ != 0) --warm_periods_;
}

columns::Batch HotRows::take_from(columns::Batch& batch) {
  const columns::Batch keys{batch.rows, {batch.columns.begin(), batch.columns.begin() + key_count_}};
  const columns::RowList found = finder_.observe(keys);
  columns::Batch hot;
  if (known_ && finder_.has_any()) hot = take_found(batch, known_->find(keys));
  if (found.empty()) return hot;
  if (!known_ || known_->size() > most_keys_) known_.emplace(table_for(keys));
  known_->insert(columns::gather(keys, found));
  return hot;
}

KeyTable table_for(const columns::Batch& keys) {
  std::vector<columns::Type> types(keys.columns.size());
  std::ranges::transform(keys.columns, types.begin(), &columns::Column::type);
  return KeyTable(types);
}

columns::Batch take_found(columns::Batch& batch, columns::Rows slots) {
  const columns::RowList others =
      columns::rows_where(batch.rows, [&](std::size_t row) { return slots[row] == absent; });
  if (others.size() == batch.rows) return {};
  columns::Batch found = columns::keep_rows(batch, found_rows(slots));
  batch = columns::gather(batch, others);
  return found;
}

}  // namespace cleave::state
