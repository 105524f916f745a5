#include "tests/runtime/operators/changes/rounds.hpp"

namespace cleave::operators::testing {
namespace {

/// Every aggregate without order that takes a value of this type, and perhaps the rank after it.
std::vector<plan::Aggregate> aggregates_of(std::size_t keys, const Type& value, const Type& rank) {
  using enum ir::Reducer;
  std::vector<plan::Aggregate> all{{Count, {}, {}, i64}};
  const auto add = [&](ir::Reducer reducer, const Type& result) {
    all.push_back({reducer, {keys}, {value}, result, 0.4, "+"});
  };
  const auto add_paired = [&](ir::Reducer reducer, const Type& result) {
    all.push_back({reducer, {keys, keys + 1}, {value, rank}, result});
  };
  const bool may_lack = keys == 0 || value.optional;
  const Type picked{value.scalar, value.shape, may_lack};
  add(Count, i64);
  add(CountDistinct, i64);
  for (const ir::Reducer reducer : {Min, Max, Quantile}) add(reducer, picked);
  for (const ir::Reducer reducer : {MinBy, MaxBy}) add_paired(reducer, rank.optional ? maybe(picked) : picked);
  if (value.scalar == Scalar::Str) add(SortedConcat, picked);
  if (value.scalar == Scalar::Bool) add(CountIf, i64);
  if (!is_number(value.scalar)) return all;
  add(Sum, is_float(value.scalar) ? Type{Scalar::F64, value.shape} : Type{Scalar::I64, value.shape, true});
  add(Mean, {Scalar::F64, value.shape, may_lack});
  for (const ir::Reducer reducer : {Variance, Deviation}) add(reducer, {Scalar::F64, value.shape, true});
  if (value.is_array()) return all;
  add(Median, maybe(f64));
  if (!is_number(rank.scalar)) return all;
  for (const ir::Reducer reducer : {Covariance, Correlation}) add_paired(reducer, maybe(f64));
  return all;
}

template <class Action, class Whole>
void compare_group(const Action& action, const Whole& whole, ChangingStream stream, const Types& types,
                   const Types& emitted, std::size_t most_changes, int rounds) {
  Rig rig(action, {weighted(types)}, weighted(emitted));
  Weights rows;
  for (int round = 0; round < rounds && !::testing::Test::HasFailure(); ++round) {
    round % 5 == 0 ? stream.stand_still() : stream.change(most_changes);
    stream.give_changes(rig, 0);
    Rig expected(whole, {types}, emitted);
    stream.give_rows(expected, 0);
    const Weights now = counted(expected.lines());
    const std::size_t changed = differences(rows, now);
    EXPECT_EQ(expect_changes(rig, rows, now), changed);
  }
}

TEST(GroupChanges, AddUpToWhatTheWholeGroupEmits) {
  const std::vector<Types> keys{{}, {i64}, {maybe(f64)}, {maybe(str), boolean}};
  const Types values{
      i64, maybe(i32), f64, maybe(f32), str, maybe(str), maybe(boolean), array_of(f64, 2), maybe(array_of(i64, 2))};
  const Types ranks{i64, maybe(f64), str, maybe(i32), f32};
  for (std::size_t seed = 0; seed < keys.size() * values.size() && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Types types = keys[seed % keys.size()];
    const Type& value = values[seed % values.size()];
    const Type& rank = ranks[seed % ranks.size()];
    const plan::Group group{types.size(), aggregates_of(types.size(), value, rank)};
    Types emitted = types;
    for (const plan::Aggregate& aggregate : group.aggregates) emitted.push_back(aggregate.result);
    types.insert(types.end(), {value, rank});
    compare_group(plan::GroupChanges{group}, group, {types, group.keys, 8, 5, seed}, types, emitted, 16, 12);
  }
}

TEST(GroupChanges, FindsTheNextBestOfAHub) {
  using enum ir::Reducer;
  const Types types{i64, i64};
  const plan::Group group{0, {{Min, {0}, {i64}, maybe(i64)}, {MaxBy, {0, 1}, types, maybe(i64)}}};
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    compare_group(plan::GroupChanges{group}, group, {types, 0, 1, 600, seed}, types, {maybe(i64), maybe(i64)}, 500, 20);
  }
}

TEST(GroupChanges, SumsByBinAreExactAgainOnceALargeTermHasLeft) {
  const Types types{i64, f64};
  const plan::Group group{0, {{ir::Reducer::Bins, {0, 1}, types, array_of(f64, 2)}}};
  Rig rig(plan::GroupChanges{group}, {weighted(types)}, {array_of(f64, 2), i64});
  rig.give(0, table(weighted(types), {"0,1e30,1", "0,1.5,2", "1,4,1"})).finish(0).op->rewind();
  rig.batches.clear();
  rig.give(0, table(weighted(types), {"0,1e30,-1"})).finish(0);
  EXPECT_EQ(rig.lines().back(), spelled(table({array_of(f64, 2), i64}, {"3 4,1"}))[0]);
}

TEST(GroupChanges, OnlyTheFirstShardHasTheGroupOfNoKeys) {
  const plan::GroupChanges action{{0, {{ir::Reducer::Count, {}, {}, i64}}}};
  EXPECT_EQ(Rig(action, {{i64}}, {i64, i64}, {.shard = 0, .shards = 2}).finish(0).lines(), Lines{"0,1"});
  EXPECT_EQ(Rig(action, {{i64}}, {i64, i64}, {.shard = 1, .shards = 2}).finish(0).lines(), Lines());
}

TEST(DistinctChanges, AddUpToWhatTheWholeDistinctEmits) {
  std::uint64_t seed = 0;
  for (const Types& types : {Types{}, Types{i64, i64}, Types{maybe(f64), str}, Types{array_of(f32, 2)}}) {
    compare_group(plan::DistinctChanges{}, plan::Distinct{}, {types, 0, 1, 4, ++seed}, types, types, 30, 20);
  }
}

TEST(GroupChanges, FreesRowsThatHaveLeft) {
  Rig rig(plan::GroupChanges{{1, {{ir::Reducer::Max, {1}, {str}, str}}}}, {{str, str, i64}}, {str, str, i64});
  expect_flat_memory_over_rounds(rig, 1);
}

}  // namespace
}  // namespace cleave::operators::testing
