#include "runtime/state/changes/record_index.hpp"

namespace cleave::state {
namespace {

constexpr std::size_t entries_ahead = 16;

}  // namespace

void RecordIndex::build(const WeightedRecords& records) {
  reset(records.count + records.count / 2 + 1);
  for (std::size_t at = 0; at < records.count; ++at) {
    if (at + entries_ahead < records.count) __builtin_prefetch(first_entry(records[at + entries_ahead], records.width));
    find(records, records[at]) = at + 1;
  }
}

std::size_t RecordIndex::merge_equal(const WeightedRecords& records) {
  reset(records.count);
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
  std::size_t kept = 0;
  for (std::size_t at = 0; at < different; ++at) {
    if (records.weight(at) == 0) continue;
    if (kept != at) copy_record(records[at], records[kept], records.width + 1);
    ++kept;
  }
  return kept;
}

}  // namespace cleave::state
