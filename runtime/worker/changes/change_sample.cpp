#include "runtime/worker/changes/change_sample.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <variant>

#include "runtime/columns/routing.hpp"

namespace cleave::worker {

std::uint64_t count_rows(const LoopBuffer& rows) {
  std::uint64_t count = 0;
  for (const Item& item : rows.items) {
    if (const auto* batch = std::get_if<columns::Batch>(&item)) count += batch->rows;
  }
  return count;
}

void ChangeSample::remember(const LoopBuffer& rows) {
  constexpr std::uint64_t sampled_rows = 1024;
  rows_each_ = count_rows(rows) / sampled_rows + 1;
  hashes_ = sample(rows);
}

std::uint64_t ChangeSample::compare(const LoopBuffer& rows) const {
  std::vector<std::uint64_t> differing;
  std::ranges::set_symmetric_difference(hashes_, sample(rows), std::back_inserter(differing));
  return differing.size() * rows_each_;
}

std::vector<std::uint64_t> ChangeSample::sample(const LoopBuffer& rows) const {
  // The upper half of such a hash may have chosen the row's shard.
  const std::uint64_t highest = std::numeric_limits<std::uint32_t>::max() / rows_each_;
  std::vector<std::uint64_t> sampled;
  std::vector<std::uint64_t> hashes;
  for (const Item& item : rows.items) {
    const auto* const batch = std::get_if<columns::Batch>(&item);
    if (batch == nullptr || batch->columns.empty()) continue;
    hashes.resize(batch->rows);
    columns::route_hashes(batch->columns, hashes);
    std::ranges::copy_if(hashes, std::back_inserter(sampled),
                         [&](std::uint64_t hash) { return static_cast<std::uint32_t>(hash) <= highest; });
  }
  std::ranges::sort(sampled);
  return sampled;
}

}  // namespace cleave::worker
