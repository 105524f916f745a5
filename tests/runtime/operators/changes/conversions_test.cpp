#include "tests/runtime/operators/changes/rounds.hpp"

namespace cleave::operators::testing {
namespace {

TEST(Conversions, GoFromWholeStreamsToChangesAndBack) {
  std::uint64_t seed = 0;
  for (const Types& types :
       {Types{}, Types{i64}, Types{maybe(f64), f32, boolean}, Types{maybe(str), array_of(f64, 2), i32}}) {
    for (const std::size_t variety : {2, 200}) {
      ChangingStream stream(types, 0, 1, variety, ++seed);
      Rig to_changes(plan::ToChanges{}, {types}, weighted(types));
      Rig to_whole(plan::ToWhole{}, {weighted(types)}, types);
      Weights rows;
      for (int round = 0; round < 20 && !HasFailure(); ++round) {
        const bool stands = round % 4 == 3;
        stands ? stream.stand_still() : stream.change(80);
        const Weights now = counted(spelled(stream.rows()));
        stream.give_rows(to_changes, 0);
        EXPECT_TRUE(expect_changes(to_changes, rows, now) == 0 || !stands);
        stream.give_changes(to_whole, 0);
        EXPECT_EQ(counted(to_whole.lines()), now);
        to_whole.batches.clear();
        to_whole.op->rewind();
      }
    }
  }
}

TEST(Conversions, TellRowsApartByTheirBits) {
  const Types types{f64, array_of(f32, 1)};
  Rig rig(plan::ToChanges{}, {types}, weighted(types));
  rig.give(0, table(types, {"0,0", "nan,nan", "1,0"})).finish(0).op->rewind();
  rig.batches.clear();
  rig.give(0, table(types, {"nan,nan", "-0.0,0", "1,-0.0"})).finish(0);
  EXPECT_EQ(sorted(rig.lines()), sorted(spelled(table(weighted(types), {"0,0,-1", "-0.0,0,1", "1,0,-1", "1,-0.0,1"}))));
}

TEST(Conversions, FreeRowsThatHaveLeft) {
  Rig rig(plan::ToWhole{}, {{str, str, i64}}, {str, str});
  expect_flat_memory_over_rounds(rig, 1);
}

}  // namespace
}  // namespace cleave::operators::testing
