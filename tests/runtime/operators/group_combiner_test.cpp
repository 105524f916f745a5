#include <numeric>

#include "tests/runtime/operators/harness.hpp"

namespace cleave::operators::testing {
namespace {

using ir::Reducer;
using plan::Phase;

TEST(Combiner, LetsRowsPastWhileKeysAreNewAndThenCombinesAgain) {
  constexpr std::size_t keys = 20 * columns::batch_rows;
  constexpr std::size_t laps = 20;
  Batch lap{keys, {Column::make(i64, keys), Column::make(i64, keys)}};
  for (const Column& column : lap.columns) std::iota(column.as<std::int64_t>(), column.as<std::int64_t>() + keys, 0);
  const Types carried = {i64, i64, i64};
  plan::Group group{1, {{Reducer::Count, {}, {}, i64}, {Reducer::Max, {1}, {i64}, i64}}, Phase::Partial};
  Rig combiner(plan::GroupCombiner{group, true}, {{i64, i64}}, carried);
  combiner.passed_on = {i64, i64};
  columns::in_runs(laps * keys, columns::batch_rows, [&](std::size_t first, std::size_t count) {
    combiner.give(0, columns::slice(lap, first % keys, count));
  });
  ASSERT_EQ(combiner.batches.size(), 64U);
  EXPECT_EQ(combiner.batches[0].columns.size(), 2U);
  EXPECT_TRUE(combiner.batches[0].uncombined);

  group.phase = Phase::Final;
  Rig last(group, {carried}, {i64, i64, i64});
  for (const Batch& batch : combiner.finish(0).batches) last.give(0, batch);
  const Batch result = columns::concatenate(last.finish(0).batches);
  ASSERT_EQ(result.rows, keys);
  const auto cells = [&](std::size_t column) { return std::span(result.columns[column].as<std::int64_t>(), keys); };
  EXPECT_EQ(std::ranges::count(cells(1), std::int64_t{laps}), std::int64_t{keys});
  EXPECT_TRUE(std::ranges::equal(cells(0), cells(2)));
}

TEST(Combiner, PassesRowsOnOnceItFindsNoRepeats) {
  Batch unique{std::size_t{1} << 20};
  auto* const keys = unique.columns.emplace_back(Column::make(i64, unique.rows)).as<std::int64_t>();
  std::iota(keys, keys + unique.rows, 0);
  Rig group(plan::GroupCombiner{{1, {{Reducer::Count, {}, {}, i64}}, Phase::Partial}}, {{i64}}, {i64, i64});
  EXPECT_EQ(columns::concatenate(group.give(0, unique).batches).rows, unique.rows);
  group.batches.clear();
  EXPECT_EQ(group.give(0, table({i64}, {"7", "8", "7"})).finish(0).lines(), (Lines{"7,1", "8,1", "7,1"}));

  Rig distinct(plan::Distinct{true}, {{i64}}, {i64});
  distinct.give(0, unique).batches.clear();
  EXPECT_EQ(distinct.give(0, table({i64}, {"7", "8", "7"})).lines(), (Lines{"7", "8", "7"}));
}

}  // namespace
}  // namespace cleave::operators::testing
