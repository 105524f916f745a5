#include <set>

#include "tests/runtime/operators/changes/rounds.hpp"

namespace cleave::operators::testing {
namespace {

struct MatchShape {
  std::size_t keys;
  Types left;
  Types right;
};

const std::vector<MatchShape>& match_shapes() {
  static const std::vector<MatchShape> shapes{
      {1, {i64, i64}, {i64, i64}},
      {1, {maybe(i64)}, {maybe(i64)}},
      {1, {f64, maybe(f64)}, {maybe(f64), f32, boolean}},
      {2, {maybe(str), i32, str, array_of(f64, 2)}, {str, i32, maybe(str), array_of(i32, 2)}},
      {2, {i64, i64, maybe(array_of(f32, 1))}, {i64, i64, str}},
      {0, {i64}, {maybe(i64)}},
  };
  return shapes;
}

/// Runs rounds until the match fails, and notes how it did.
template <class Whole>
void compare_match(Whole whole, std::uint64_t seed, std::set<ir::Fault>& faults) {
  SCOPED_TRACE(seed);
  std::mt19937_64 random(seed);
  const auto& [keys, left_types, right_types] = match_shapes()[seed % match_shapes().size()];
  whole.keys = keys;
  plan::MatchChanges action = plan::on_changes(whole);
  action.left_fixed = random() % 4 == 0;
  action.right_fixed = !action.left_fixed && random() % 4 == 0;
  Types emitted = left_types;
  if (action.pairs) emitted.insert(emitted.end(), right_types.begin() + keys, right_types.end());
  if (action.pairs && action.keeps_unmatched) emitted.push_back(boolean);

  const bool has_hubs = random() % 3 == 0;
  const std::size_t key_variety = has_hubs ? 1 : 2 + random() % 20;
  ChangingStream left(left_types, keys, key_variety, has_hubs ? 50 : 3, random());
  ChangingStream right(right_types, keys, key_variety, 3, random());
  right.repeats = !action.repeats_fail;
  const std::size_t left_changes = action.unmatched_fail ? 1 : (has_hubs ? 70 : 12);
  Rig rig(action, {weighted(left_types), weighted(right_types)}, weighted(emitted));
  Weights rows;
  for (int round = 0; round < 12; ++round) {
    round != 0 && (action.left_fixed || random() % 4 == 0) ? left.stand_still() : left.change(left_changes);
    round != 0 && (action.right_fixed || random() % 4 == 0) ? right.stand_still() : right.change(right.repeats ? 8 : 2);
    left.give_changes(rig, 0);
    right.give_changes(rig, 1);
    Rig expected(whole, {left_types, right_types}, emitted);
    right.give_rows(expected, 1);
    left.give_rows(expected, 0);
    ASSERT_EQ(rig.fault.has_value(), expected.fault.has_value());
    if (expected.fault) {
      EXPECT_EQ(rig.fault->fault, expected.fault->fault);
      faults.insert(rig.fault->fault);
      return;
    }
    expect_changes(rig, rows, counted(expected.lines()));
  }
}

TEST(MatchChanges, AddUpToWhatTheWholeMatchEmits) {
  std::set<ir::Fault> faults;
  for (std::uint64_t seed = 0; seed < 24 && !HasFailure(); ++seed) {
    for (const bool choice : {false, true}) {
      compare_match(plan::Join{.outer = choice}, seed, faults);
      compare_match(plan::Without{.within = choice}, seed, faults);
    }
  }
  EXPECT_TRUE(faults.empty());
}

TEST(MatchChanges, FailWhenTheWholeLookupDoes) {
  std::set<ir::Fault> faults;
  for (std::uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    for (const auto unmatched : {ir::Unmatched::Fail, ir::Unmatched::Drop, ir::Unmatched::Flag}) {
      compare_match(plan::Lookup{.unmatched = unmatched}, seed, faults);
    }
  }
  EXPECT_EQ(faults, (std::set{ir::Fault::NoMatch, ir::Fault::RepeatedKey}));
}

TEST(MatchChanges, ARowThatDidNotChangeFailsWhenItsPartnerLeaves) {
  const Types side{i64, i64, i64};
  Rig rig(plan::on_changes(plan::Lookup{1}), {side, side}, {i64, i64, i64, i64});
  rig.give(0, table(side, {"1,10,2"})).finish(0).give(1, table(side, {"1,5,1"})).finish(1).op->rewind();
  rig.finish(0).give(1, table(side, {"1,6,1", "1,5,-1"})).finish(1).op->rewind();
  EXPECT_EQ(rig.lines(), (Lines{"1,10,5,2", "1,10,5,-2", "1,10,6,2"}));
  rig.finish(0).give(1, table(side, {"1,6,-1"})).finish(1);
  ASSERT_TRUE(rig.fault);
  EXPECT_TRUE(rig.fault->fault == ir::Fault::NoMatch && rig.fault->detail == "a = 1");
}

TEST(MatchChanges, EmitsTheRowsOfAHubInBatches) {
  const Types side{i64, i64, i64};
  Numbers many;
  for (std::int64_t value = 0; value < 5000; ++value) many.push_back({0, value, 1});
  Rig rig(plan::on_changes(plan::Join{1}), {side, side}, {i64, i64, i64, i64});
  rig.give(0, table(side, {"0,1,1", "0,2,1"})).finish(0).give(1, batch_of(side, many)).finish(1);
  EXPECT_EQ(rig.batches.size(), 3U);
  const Numbers rows = numbers_of(rig);
  EXPECT_EQ(rows.size(), 10'000U);
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 10'000U);
}

TEST(MatchChanges, FreesRowsThatHaveLeft) {
  const Types side{str, str, i64};
  Rig rig(plan::on_changes(plan::Join{1, true}), {side, side}, {str, str, str, boolean, i64});
  expect_flat_memory_over_rounds(rig, 2);
}

}  // namespace
}  // namespace cleave::operators::testing
