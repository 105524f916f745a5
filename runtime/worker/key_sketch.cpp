#include "runtime/worker/key_sketch.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "runtime/columns/routing.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::worker {
namespace {

void sort_hottest_first(std::vector<HotKey>& keys) {
  std::ranges::sort(keys, [](const HotKey& left, const HotKey& right) {
    return std::tie(right.rows, left.value, left.hash) < std::tie(left.rows, right.value, right.hash);
  });
}

bool is_combiner(const plan::Action& action) {
  if (const auto* window = std::get_if<plan::Window>(&action)) {
    // The rows that it takes have no block yet.
    return window->group.phase == plan::Phase::Partial && window->block_windows == 0;
  }
  if (const auto* take = std::get_if<plan::Take>(&action)) return take->combiner;
  if (const auto* distinct = std::get_if<plan::Distinct>(&action)) return distinct->combiner;
  return std::holds_alternative<plan::GroupCombiner>(action);
}

}  // namespace

KeySketch KeySketch::sample(std::vector<ir::Field> fields, std::size_t senders) {
  return {std::move(fields), 128, std::clamp<std::uint64_t>(8192 / senders, 256, 2048)};
}

KeySketch KeySketch::census(std::vector<ir::Field> fields) { return {std::move(fields), 4096, 0}; }

KeySketch::KeySketch(std::vector<ir::Field> fields, std::size_t capacity, std::uint64_t rows_for_each_step)
    : fields_(std::move(fields)), capacity_(capacity), rows_for_each_step_(rows_for_each_step) {}

void KeySketch::observe(const columns::Batch& key, std::span<const std::uint64_t> hashes) {
  constexpr std::uint64_t longest_stride = 512;
  places_.resize(4 * capacity_);
  const std::uint64_t first = std::exchange(seen_, seen_ + hashes.size());
  for (; next_ < seen_; ++next_) {
    count(key, next_ - first, hashes[next_ - first]);
    if (is_census()) continue;
    stride_ = std::clamp<std::uint64_t>(next_ / rows_for_each_step_, 1, longest_stride);
    // Uneven gaps, so that keys which come in a cycle are all sampled.
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    next_ += (random_ >> 32) % (2 * stride_ - 1);
  }
}

void KeySketch::count(const columns::Batch& key, std::size_t row, std::uint64_t hash) {
  if (entries_.size() == 2 * capacity_) evict();
  std::uint32_t& place = place_of(hash);
  if (place == 0) {
    entries_.push_back({.hash = hash, .debt = cancelled_});
    place = static_cast<std::uint32_t>(entries_.size());
  }
  Entry& entry = entries_[place - 1];
  entry.rows += stride_;
  // Formatting a key costs far more than counting it, so it waits until the key has a share of the rows so far.
  constexpr std::uint64_t rows_for_each_spelled = 256;
  constexpr std::uint32_t fewest_sampled_hits = 3;
  if (entry.spelled || (!is_census() && ++entry.hits < fewest_sampled_hits)) return;
  if (entry.rows * rows_for_each_spelled < next_) return;
  entry.value = columns::describe_row(fields_, key, row);
  entry.spelled = true;
}

std::uint32_t& KeySketch::place_of(std::uint64_t hash) {
  const std::size_t mask = places_.size() - 1;
  std::size_t at = hash & mask;
  while (places_[at] != 0 && entries_[places_[at] - 1].hash != hash) at = (at + 1) & mask;
  return places_[at];
}

/// Each row that is added to `cancelled_` is paid for by `capacity_` entries, so it stays below that part of all rows.
void KeySketch::evict() {
  std::vector<std::uint64_t> bounds(entries_.size());
  std::ranges::transform(entries_, bounds.begin(), [](const Entry& entry) { return entry.rows + entry.debt; });
  const auto median = bounds.begin() + static_cast<std::ptrdiff_t>(capacity_);
  std::ranges::nth_element(bounds, median, std::greater());
  cancelled_ = *median;
  std::erase_if(entries_, [&](const Entry& entry) { return entry.rows + entry.debt <= cancelled_; });
  std::ranges::fill(places_, 0);
  for (std::uint32_t index = 0; index < entries_.size(); ++index) place_of(entries_[index].hash) = index + 1;
}

std::vector<HotKey> KeySketch::hottest() const {
  constexpr std::size_t most_sampled_keys = 16;
  std::vector<HotKey> keys;
  for (const Entry& entry : entries_) {
    const bool matters = static_cast<double>(entry.rows + entry.debt) > census_error * static_cast<double>(seen_);
    if (is_census() ? matters : entry.spelled) keys.push_back({entry.value, std::min(entry.rows, seen_), entry.hash});
  }
  sort_hottest_first(keys);
  if (!is_census()) keys.resize(std::min(keys.size(), most_sampled_keys));
  return keys;
}

std::vector<ir::Field> key_fields(const plan::Stage& exchange) {
  const std::vector<std::size_t>& key = std::get<plan::Exchange>(exchange.action).key;
  std::vector<ir::Field> fields;
  fields.reserve(key.size());
  for (const std::size_t column : key) fields.push_back(exchange.fields[column]);
  return fields;
}

// A combiner's exchange is the next stage, and the key has the same place in the rows that both take.
bool CombinerCensus::suits(const plan::Plan& plan, plan::StageId id) {
  return is_combiner(plan.stages[id].action) &&
         std::get<plan::Exchange>(plan.stages.at(id + 1).action).route == plan::Route::Hash;
}

CombinerCensus::CombinerCensus(const plan::Plan& plan, plan::StageId id)
    : key_(std::get<plan::Exchange>(plan.stages[id + 1].action).key),
      router_(std::get<plan::Exchange>(plan.stages[id + 1].action).grid),
      sketch_(KeySketch::census(key_fields(plan.stages[id + 1]))) {}

void CombinerCensus::observe(const columns::Batch& batch) {
  columns::Batch key{batch.rows, {}};
  for (const std::size_t column : key_) key.columns.push_back(batch.columns[column]);
  hashes_.resize(batch.rows);
  router_.hash(key.columns, hashes_);
  sketch_.observe(key, hashes_);
}

std::vector<HotKey> hottest_keys(const std::vector<Counters>& workers, std::size_t stage, std::size_t most,
                                 std::vector<HotKey> StageCounters::* list) {
  std::unordered_map<std::uint64_t, HotKey> sums;
  for (const Counters& worker : workers) {
    if (stage >= worker.stages.size()) continue;
    for (const HotKey& key : worker.stages[stage].*list) {
      HotKey& sum = sums[key.hash];
      sum.hash = key.hash;
      sum.rows += key.rows;
      if (sum.value.empty()) sum.value = key.value;
    }
  }
  std::vector<HotKey> keys;
  keys.reserve(sums.size());
  for (auto& [hash, key] : sums) keys.push_back(std::move(key));
  sort_hottest_first(keys);
  keys.resize(std::min(keys.size(), most));
  return keys;
}

}  // namespace cleave::worker
