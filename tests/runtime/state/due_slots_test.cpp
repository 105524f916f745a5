#include "runtime/state/due_slots.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/runtime/columns/tables.hpp"

namespace cleave::state {
namespace {

using namespace columns::testing;

TEST(DueSlots, GivesEachSlotOnceAsWatermarksCreepThroughAShuffledBatch) {
  constexpr std::uint32_t count = 101;
  const auto time_of = [](std::size_t slot) { return static_cast<std::int64_t>(slot * 37 % count); };
  std::vector<std::vector<std::int64_t>> rows(count);
  for (std::uint32_t slot = 0; slot < count; ++slot) rows[slot] = {time_of(slot)};
  DueSlots open(std::array<std::size_t, 1>{0});
  open.add(batch_of({i64}, rows), columns::row_run(0, count), count);
  for (std::int64_t watermark = 3; watermark < 100; watermark += 3) {
    columns::RowList due = open.take_below(0, watermark);
    std::ranges::sort(due);
    EXPECT_EQ(due,
              columns::rows_where(count, [&](std::size_t slot) { return time_of(slot) / 3 == watermark / 3 - 1; }));
  }
  EXPECT_EQ(open.take_all().size(), 2);
}

}  // namespace
}  // namespace cleave::state
