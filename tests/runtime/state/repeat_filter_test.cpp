#include "runtime/state/repeat_filter.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <unordered_set>
#include <vector>

namespace cleave::state {
namespace {

/// Checks that each key gets through at its first place, and gives the share of the rows that were dropped.
template <class Key>
double share_dropped(columns::Scalar scalar, Key low, Key stride) {
  constexpr std::size_t batches = 150;
  const auto batch_of = [&](const std::vector<Key>& keys) {
    columns::Batch batch{keys.size(), {columns::Column::make({scalar}, keys.size())}};
    std::ranges::copy(keys, batch.columns[0].as<Key>());
    return batch;
  };
  const auto new_among = [](std::span<const Key> keys, std::unordered_set<Key>& seen) {
    std::vector<Key> fresh;
    for (const Key key : keys) {
      if (seen.insert(key).second) fresh.push_back(key);
    }
    return fresh;
  };
  std::mt19937 random(1);
  RepeatFilter filter;
  std::unordered_set<Key> all;
  std::unordered_set<Key> passed;
  std::size_t dropped = 0;
  for (std::size_t round = 0; round < batches; ++round) {
    std::vector<Key> keys(columns::batch_rows);
    for (Key& key : keys) key = low + static_cast<Key>(random() % (round < 100 ? 70'000 : 160'000)) * stride;
    if (round == batches - 2) keys[7] = std::numeric_limits<Key>::max();
    if (round == batches - 1) keys[7] = std::numeric_limits<Key>::min();
    columns::Batch batch = batch_of(keys);
    filter.drop_from(batch);
    dropped += keys.size() - batch.rows;
    const std::vector<Key> fresh = new_among({batch.columns[0].as<const Key>(), batch.rows}, passed);
    EXPECT_EQ(fresh, new_among(keys, all));
    filter.note(keys.size(), batch_of(fresh));
  }
  return static_cast<double>(dropped) / (batches * columns::batch_rows);
}

TEST(RepeatFilter, DropsOnlyRepeatsOfDenseKeys) {
  EXPECT_GT(share_dropped<std::int32_t>(columns::Scalar::I32, -30'000, 1), 0.2);
  EXPECT_GT(share_dropped<std::int64_t>(columns::Scalar::I64, std::numeric_limits<std::int64_t>::min() + 1, 3), 0.2);
  EXPECT_EQ(share_dropped<std::int64_t>(columns::Scalar::I64, 0, 1000), 0);
}

}  // namespace
}  // namespace cleave::state
