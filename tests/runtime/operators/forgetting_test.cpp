#include <cstddef>
#include <cstdint>
#include <utility>

#include "tests/runtime/operators/harness.hpp"

namespace cleave::operators::testing {
namespace {

const plan::Aggregate counted_rows{ir::Reducer::Count, {}, {}, i64};

TEST(Forgetting, KeepsTheKeysThatHaveNotPassed) {
  const Types keys{i32, str};
  Rig rig(plan::Number{2}, {keys}, {i32, str, i64}, {.block = 1, .watermarks = {0}});
  const Batch rows = table(keys, {"4,old", "5,a text that is not short", "9,later", "6,new"});
  rig.give(0, rows).watermark(5);
  SavedState saved;
  rig.op->save(saved);
  EXPECT_EQ(saved.lines().size(), 3);
  rig.batches.clear();
  rig.give(0, columns::slice(rows, 1, 3));
  EXPECT_EQ(rig.lines(), (Lines{"5,a text that is not short,1", "9,later,1", "6,new,1"}));
}

TEST(Forgetting, HoldsFewKeysOfAnEndlessStream) {
  Rig rig(plan::Take{1, 1}, {{i64}}, {i64}, {.block = 100, .watermarks = {0}});
  for (std::int64_t first = 0; first < 20'000; first += 100)
    rig.give(0, counting_keys(first, 200)).watermark(first + 100);
  EXPECT_EQ(rig.lines().size(), 20'100);
  SavedState saved;
  rig.op->save(saved);
  EXPECT_LT(saved.lines().size(), 500);
}

TEST(ReleasedGroup, EmitsAGroupOnceAnyOfItsKeysHasPassed) {
  const plan::Group group{2, {counted_rows}};
  const RigSetting setting{.watermarks = {0, 1}};
  Rig rig(group, {{i64, i32}}, {i64, i32, i64}, setting);
  rig.give(0, table({i64, i32}, {"2,10", "1,30", "2,10", "3,20"})).watermark(2);
  EXPECT_EQ(rig.lines(), (Lines{"1,30,1"}));
  // This key takes the slot of the one that has gone, which the second column still lists under 30.
  rig.give(0, table({i64, i32}, {"4,40"})).watermark(31, 1);
  EXPECT_EQ(sorted(rig.lines()), (Lines{"1,30,1", "2,10,2", "3,20,1"}));

  Rig heir(group, {{i64, i32}}, {i64, i32, i64}, setting);
  heir.restore_from(rig);
  EXPECT_EQ(heir.give(0, table({i64, i32}, {"4,40"})).watermark(5).lines(), (Lines{"4,40,2"}));
  EXPECT_EQ(heir.finish(0).lines().size(), 1);
}

TEST(ReleasedGroup, IsNotHeldUpByAKeyThatNeverPasses) {
  Rig rig(plan::Group{2, {counted_rows}}, {{i64, i64}}, {i64, i64, i64}, {.watermarks = {0, 1}});
  for (std::int64_t first = 0; first < 20'000; first += 500) {
    Batch rows = counting_keys(first, 1000);
    rows.columns.push_back(Column(rows.columns[0]));
    rig.give(0, rows).watermark(first + 500);
  }
  EXPECT_EQ(rig.lines().size(), 20'000);
  EXPECT_EQ(rig.watermark(20'100, 1).lines().size(), 20'100);
  EXPECT_EQ(rig.finish(0).lines().size(), 20'500);
}

TEST(GroupCombiner, FlushesAheadOfAWatermarkThatPassesAGroup) {
  Rig rig(plan::GroupCombiner{{1, {counted_rows}, plan::Phase::Partial}}, {{i64}}, {i64, i64}, {.watermarks = {0}});
  EXPECT_EQ(rig.give(0, table({i64}, {"7", "7"})).watermark(7).lines(), Lines());
  EXPECT_EQ(rig.watermark(8).lines(), (Lines{"7,2"}));
}

}  // namespace
}  // namespace cleave::operators::testing
