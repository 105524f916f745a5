#include "runtime/state/direct_slots.hpp"

#include <random>
#include <set>

#include "tests/runtime/columns/tables.hpp"

namespace cleave::state {
namespace {

using namespace columns::testing;

std::vector<std::int64_t> keys_in(DirectSlots& table, columns::Rows slots) {
  const Column keys = table.keys(slots);
  return {keys.as<std::int64_t>(), keys.as<std::int64_t>() + slots.size()};
}

TEST(DirectSlots, EachRoundHasItsOwnKeysOnce) {
  std::mt19937 random(1);
  for (const std::int64_t least : {std::int64_t{0}, std::int64_t{-5000}, INT64_MIN, INT64_MAX - 20'000}) {
    DirectSlots table(i64, {});
    ASSERT_TRUE(table.insert(counting_keys(least, 20'000)));
    for (const std::size_t rows : {3, 9000, 0, 40, 1}) {
      table.end_round(table.used().size());
      std::set<std::int64_t> expected;
      for (int part = 0; part < 2; ++part) {
        const Batch batch = counting_keys(0, rows);
        const std::span keys(batch.columns[0].as<std::int64_t>(), rows);
        for (std::int64_t& key : keys) expected.insert(key = least + static_cast<std::int64_t>(random() % 20'000));
        EXPECT_TRUE(std::ranges::equal(keys_in(table, table.insert(batch).value()), keys));
      }
      std::vector<std::int64_t> used = keys_in(table, table.used());
      std::ranges::sort(used);
      EXPECT_TRUE(std::ranges::equal(used, expected));
    }
  }
}

TEST(DirectSlots, AFarKeyIsRefusedUntilARoundStartsWithIt) {
  DirectSlots table(i64, {});
  EXPECT_TRUE(table.insert(counting_keys(7, 10)));
  EXPECT_FALSE(table.insert(counting_keys(std::int64_t{1} << 40, 10)));
  EXPECT_FALSE(table.insert(counting_keys(7, 10)));
  EXPECT_EQ(table.used().size(), 10U);
  table.end_round(20);
  EXPECT_TRUE(table.insert(counting_keys(std::int64_t{1} << 40, 10)));
  EXPECT_LT(table.slot_end(), 10'000U);
}

TEST(DirectSlots, KeepsWithinItsMemory) {
  DirectSlots table(i64, {.value_bytes = 7, .most_bytes = 8 << 10});
  EXPECT_TRUE(table.insert(counting_keys(0, 1024)));
  EXPECT_FALSE(table.insert(counting_keys(1024, 1)));
}

}  // namespace
}  // namespace cleave::state
