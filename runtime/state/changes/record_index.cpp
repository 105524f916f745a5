#include "runtime/state/changes/record_index.hpp"

#include <algorithm>
#include <bit>

namespace cleave::state {
namespace {

constexpr std::size_t entries_ahead = 16;

}  // namespace

std::size_t RecordIndex::build(const WeightedRecords& records, std::size_t room) {
  entries_.clear();
  entries_.grow_to(std::bit_ceil(std::max<std::size_t>(2 * room, 4)));
  shift_ = 64 - std::countr_zero(entries_.size());
  std::size_t different = 0;
  for (std::size_t at = 0; at < records.count; ++at) {
    if (at + entries_ahead < records.count) __builtin_prefetch(first_entry(records[at + entries_ahead], records.width));
    std::uint32_t& entry = find(records, records[at]);
    if (entry != 0) {
      records.weight(entry - 1) += records.weight(at);
    } else {
      if (different != at) copy_record(records[at], records[different], records.width + 1);
      entry = ++different;
    }
  }
  return different;
}

std::size_t RecordIndex::make_net(const WeightedRecords& records) {
  const std::size_t different = build(records, records.count);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < different; ++at) {
    if (records.weight(at) == 0) continue;
    if (kept != at) copy_record(records[at], records[kept], records.width + 1);
    ++kept;
  }
  return kept;
}

}  // namespace cleave::state
