#include <numeric>
#include <string>

#include "tests/runtime/operators/harness.hpp"
#include "tests/runtime/state/chains.hpp"

namespace cleave::operators::testing {
namespace {

using ir::Reducer;

/// The results of one aggregate of a single column, in frames of so many rows.
Lines rolled(Reducer reducer, const Type& argument, const Type& result, std::int64_t size, const Lines& values) {
  const plan::Rolling action{.size = size, .aggregates = {{reducer, {0}, {argument}, result}}};
  return Rig(action, {{argument}}, {result}).give(0, table({argument}, values)).lines();
}

TEST(Rolling, SumsAreExactAgainOnceOddValuesHaveLeft) {
  EXPECT_EQ(rolled(Reducer::Sum, f64, f64, 2, {"1", "inf", "-inf", "2", "nan", "3", "4"}),
            (Lines{"1.0", "inf", "nan", "-inf", "nan", "nan", "7.0"}));
  EXPECT_EQ(rolled(Reducer::Sum, f64, f64, 3, {"1e300", "1", "1e-300", "-1", "0", "0", "0"}),
            (Lines{"1e+300", "1e+300", "1e+300", "1e-300", "-1.0", "-1.0", "0.0"}));
  EXPECT_EQ(rolled(Reducer::Mean, f64, f64, 2, {"1.5e308", "1.5e308", "1", "2"}),
            (Lines{"1.5e+308", "1.5e+308", "7.5e+307", "1.5"}));
  EXPECT_EQ(rolled(Reducer::Sum, i64, maybe(i64), 2, {"9223372036854775807", "1", "2"}),
            (Lines{"9223372036854775807", "null", "3"}));
  EXPECT_EQ(rolled(Reducer::Variance, f64, maybe(f64), 2, {"1e200", "nan", "1", "3", "1e-200", "1e-200"}),
            (Lines{"null", "nan", "nan", "2.0", "4.5", "0.0"}));
}

TEST(Rolling, ExtremesLeaveWithTheirLastCopy) {
  EXPECT_EQ(rolled(Reducer::Min, maybe(f64), maybe(f64), 2, {"1", "1", "2", "nan", "null", "null", "0.0", "-0.0"}),
            (Lines{"1.0", "1.0", "1.0", "nan", "nan", "null", "0.0", "-0.0"}));
}

plan::Rolling summing(std::optional<std::size_t> time, std::int64_t size) {
  return {.keys = 1, .time = time, .size = size, .aggregates = {{Reducer::Sum, {time ? 2U : 1U}, {f64}, f64}}};
}

TEST(Rolling, GoesOnFromTheRowsOfSeveralShards) {
  const Types types{i64, instant, f64};
  const auto rig = [&] { return Rig(summing(1, 10), {types}, {i64, f64}); };
  Rig early = rig();
  Rig late = rig();
  Rig both = rig();
  both.restore_from(late.give(0, table(types, {"2,1,64", "2,12,1", "2,14,2"})));
  both.restore_from(early.give(0, table(types, {"1,3,4", "1,8,8"})));
  EXPECT_EQ(both.give(0, table(types, {"1,15,16", "2,22,32"})).lines(), (Lines{"1,24.0", "2,34.0"}));
}

TEST(Rolling, SavesOnlyItsNewRows) {
  Rig rig(summing({}, 1000), {{i64, f64}}, {i64, f64});
  Chains chains;
  const auto save = [&](Chains& out) { rig.op->save(out); };
  rig.give(0, table({i64, f64}, Lines(500, "1,2")));
  EXPECT_EQ(chains.checkpoint(save), 500);
  rig.give(0, table({i64, f64}, {"1,3", "2,4"}));
  EXPECT_EQ(chains.checkpoint(save), 2);
  EXPECT_EQ(chains.restored().size(), 502);
}

TEST(Rolling, ForgetsTheKeysWhoseFramesAreEmpty) {
  const Types types{i64, instant, f64};
  Rig first(summing(1, 10), {types}, {i64, f64});
  Rig second(summing(1, 10), {types}, {i64, f64});
  first.give(0, table(types, {"1,0,1", "2,5,2", "3,10,4"})).give(0, table(types, {"4,15,8", "1,16,16"}));
  EXPECT_EQ(first.lines(), (Lines{"1,1.0", "2,2.0", "3,4.0", "4,8.0", "1,16.0"}));
  const Lines saved = second.restore_from(first).lines();
  ASSERT_EQ(saved.size(), 3);
  EXPECT_EQ((Lines{saved[0].substr(0, 1), saved[1].substr(0, 1), saved[2].substr(0, 1)}), (Lines{"1", "3", "4"}));
}

}  // namespace
}  // namespace cleave::operators::testing
