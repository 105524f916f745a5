#include "runtime/state/round_keys.hpp"

#include <array>
#include <random>

#include "tests/runtime/columns/tables.hpp"

namespace cleave::state::testing {
namespace {

using namespace columns::testing;

TEST(RoundKeys, RemembersSlotsWithoutKeepingBatchesAlive) {
  RoundKeys keys({i64}, true);
  const Batch first = counting_keys(0, 100);
  const Batch second = counting_keys(100, 100);
  const std::uint32_t* const remembered = keys.insert(first).data();
  EXPECT_NE(keys.insert(second).data(), remembered);
  EXPECT_EQ(first.columns[0].cells.use_count(), 1);
  keys.rewind();
  EXPECT_EQ(keys.insert(counting_keys(0, 100)).data(), remembered);
  EXPECT_EQ(keys.find(second)[0], state::absent);
}

/// Rounds change in size, density and order, so that a resting table is emptied in each of its forms.
TEST(RoundKeys, GivesTheSlotsOfANewTableWhileKeysMove) {
  std::mt19937_64 random(1);
  for (const Types& types : {Types{i64}, Types{i64, i64}, Types{instant, instant}}) {
    RoundKeys keys(types, true);
    std::int64_t low = 0;
    std::uint64_t span = 1;
    for (int round = 0; round < 300; ++round) {
      if (round % 10 == 0) span = std::array<std::uint64_t, 3>{20, 1000, std::uint64_t{1} << 40}[random() % 3];
      low += static_cast<std::int64_t>(random() % 40) - 15;
      const auto some_keys = [&] {
        columns::testing::Numbers rows(round == 150 ? 20'000 : random() % 100);
        for (auto& row : rows) row = {low + static_cast<std::int64_t>(random() % span), low % 2};
        if (round / 70 % 2 == 0) std::ranges::sort(rows);
        return batch_of(types, rows);
      };
      KeyTable fresh(types);
      for (std::uint64_t call = random() % 4; call-- > 0;) {
        const Batch batch = some_keys();
        const bool finds = random() % 3 == 0;
        ASSERT_EQ(listed(finds ? keys.find(batch) : keys.insert(batch)),
                  listed(finds ? fresh.find(batch) : fresh.insert(batch)))
            << "round " << round;
      }
      ASSERT_EQ(keys.size(), fresh.size());
      const SlotRun all{0, fresh.size()};
      ASSERT_EQ(spelled({all.count, keys.keys(all)}), spelled({all.count, fresh.keys(all)}));
      keys.rewind();
    }
  }
}

}  // namespace
}  // namespace cleave::state::testing
