#include <array>
#include <random>

#include "tests/runtime/operators/harness.hpp"

namespace cleave::operators::testing {
namespace {

using std::to_string;

TEST(Join, GivesEveryPairInAnyOrderOfArrival) {
  std::mt19937_64 random(4);
  const Types types{maybe(i64), i64};
  for (std::size_t trial = 0; trial < 72; ++trial) {
    const bool outer = trial / 12 % 2 == 1;
    const std::size_t keys = trial < 4 ? 3 : 300;
    std::array<Lines, 2> sides;
    std::array<std::vector<std::size_t>, 2> key_of;
    for (std::size_t port = 0; port < 2; ++port) {
      for (std::size_t row = 0; row < 200; ++row) {
        const std::size_t key = trial % 3 == port && trial >= 4 ? row + 1 : random() % keys;
        key_of[port].push_back(key);
        sides[port].push_back((key == 0 ? "null" : to_string(key)) + "," + to_string(row));
      }
    }
    Lines expected;
    for (std::size_t left = 0; left < 200; ++left) {
      const std::size_t before = expected.size();
      for (std::size_t right = 0; right < 200; ++right) {
        if (key_of[0][left] != 0 && key_of[0][left] == key_of[1][right]) {
          expected.push_back(sides[0][left] + "," + to_string(right) + (outer ? ",true" : ""));
        }
      }
      if (outer && expected.size() == before) expected.push_back(sides[0][left] + ",0,false");
    }
    const Types emitted = outer ? Types{maybe(i64), i64, i64, boolean} : Types{maybe(i64), i64, i64};
    Rig rig(plan::Join{1, outer}, {types, types}, emitted);
    EXPECT_FALSE(rig.op->wants(0));
    const Batch batches[] = {table(types, sides[0]), table(types, sides[1])};
    const std::size_t step = trial % 2 == 0 ? 200 : 20;
    for (std::array<std::size_t, 2> given{}; given[0] + given[1] < 400;) {
      const std::size_t port = random() % 4 <= trial / 24 ? 1 : 0;
      if (given[port] == 200) continue;
      rig.give(port, columns::slice(batches[port], given[port], step));
      given[port] += step;
      if (given[port] == 200) rig.finish(port);
      if (random() % 8 != 0) continue;
      Rig resumed(plan::Join{1, outer}, {types, types}, emitted);
      resumed.restore_from(rig);
      for (std::size_t ended = 0; ended < 2; ++ended) {
        if (given[ended] == 200) resumed.finish(ended);
      }
      EXPECT_EQ(resumed.lines(), Lines()) << trial;
      rig.op = std::move(resumed.op);
    }
    EXPECT_EQ(sorted(rig.lines()), sorted(expected)) << trial;
    for (const Batch& batch : rig.batches) EXPECT_LE(batch.rows, columns::batch_rows);
  }
}

TEST(Join, AnOuterOneFlagsTheRowsThatHaveNoMatch) {
  const auto joined = [](const Lines& right) {
    Rig rig(plan::Join{1, true}, {{maybe(i64)}, {i64, i64}}, {maybe(i64), i64, boolean});
    if (!right.empty()) rig.give(1, table({i64, i64}, right));
    return sorted(rig.finish(1).give(0, table({maybe(i64)}, {"1", "null", "2"})).lines());
  };
  EXPECT_EQ(joined({}), (Lines{"1,0,false", "2,0,false", "null,0,false"}));
  EXPECT_EQ(joined({"1,5", "3,7"}), (Lines{"1,5,true", "2,0,false", "null,0,false"}));
  EXPECT_EQ(joined({"1,5", "1,6"}), (Lines{"1,5,true", "1,6,true", "2,0,false", "null,0,false"}));
}

TEST(Join, BuildsOnTheLeftIfThatEndsWhileTheRightOutgrowsThePlan) {
  const Batch right = table({i64, i64}, Lines(columns::batch_rows, "1,2"));
  Rig rig(plan::Join{1, false, 200000}, {{i64}, {i64, i64}}, {i64, i64});
  std::size_t given = 0;
  for (; !rig.op->wants(0); given += right.rows) rig.give(1, right);
  EXPECT_EQ(given / right.rows, 200000 / right.rows + 1);
  EXPECT_TRUE(rig.op->wants(1) && rig.op->can_wait(1));
  rig.give(0, table({i64}, {"1", "3"})).finish(0).give(1, right);
  EXPECT_FALSE(rig.op->can_wait(1));
  EXPECT_EQ(columns::concatenate(rig.batches).rows, given + right.rows);
  SavedState saved;
  rig.op->save(saved);
  ASSERT_EQ(saved.parts.size(), 1U);
  EXPECT_EQ(spelled(saved.parts[0].batch), (Lines{"1", "3"}));
}

TEST(Join, TakesFewLeftRowsWhileItIsInDoubt) {
  const Batch right = table({i64}, Lines(columns::batch_rows, "1"));
  const Batch left = table({i64}, Lines(columns::batch_rows, "2"));
  Rig rig(plan::Join{1}, {{i64}, {i64}}, {i64});
  std::size_t taken = 0;
  for (std::size_t batch = 0; batch < 100; ++batch) {
    for (rig.give(1, right); rig.op->wants(0); ++taken) rig.give(0, left);
  }
  EXPECT_EQ(taken, 25U);
}

TEST(Join, SharesABatchWhoseRowsAllMatch) {
  const Batch left = table({i64}, Lines(columns::batch_rows, "1"));
  Rig rig(plan::Join{1}, {{i64}, {i64, i64}}, {i64, i64});
  rig.give(1, table({i64, i64}, {"1,2"})).finish(1).give(0, left);
  EXPECT_EQ(rig.lines(), Lines(columns::batch_rows, "1,2"));
  EXPECT_EQ(rig.batches.at(0).columns[0].cells, left.columns[0].cells);
}

}  // namespace
}  // namespace cleave::operators::testing
