#include "runtime/checkpoint/format1/data_records.hpp"
#include "runtime/checkpoint/format1/migrate.hpp"
#include "runtime/io/batch_wire.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "tests/runtime/columns/tables.hpp"
#include "transport/wire.hpp"

// No sample was stopped while rows waited between a group's combiner and its last phase.
namespace cleave::checkpoint::format1 {
namespace {

using columns::testing::Lines;

constexpr std::uint8_t old_i64 = 2;

/// `group by key { most = max(n) }`, with the argument between the key and the accumulator.
plan::Plan plan_with_a_combiner() {
  constexpr std::uint8_t max = 7;
  const Type type{old_i64};
  const auto group = [&](std::uint8_t phase) { return Group{1, {{max, {1}, {type}, type}}, phase}; };
  const std::vector<Field> two{{"key", type}, {"n", type}};
  const std::vector<Field> three{{"key", type}, {"argument", type}, {"accumulator", type}};
  const Plan old{.stages = {{.action = Read{}, .fields = two},
                            {.action = group(1), .inputs = {{0, {0, 1}}}, .fields = three},
                            {.action = Exchange{0, {0}, true}, .inputs = {{1, {0, 1, 2}}}, .fields = three},
                            {.action = group(2), .inputs = {{2, {0, 1, 2}}}, .fields = two}}};
  return {.stages = migrate_plan(transport::encode(old)).stages};
}

columns::Batch migrated_queue(Index stage, std::size_t columns, const std::string& row) {
  std::string part =
      transport::encode(PartHeading{.stage = stage, .types = std::vector(columns, Type{old_i64}), .rows = 1});
  io::put_batch(part, columns::testing::table(std::vector(columns, columns::testing::i64), {row}));
  return worker::unpack(migrate_part(part, plan_with_a_combiner()));
}

TEST(Format1, GivesACombinersArgumentsToItsExchange) {
  const plan::Plan plan = plan_with_a_combiner();
  EXPECT_TRUE(std::get<plan::GroupCombiner>(plan.stages[1].action).passes_rows);
  EXPECT_EQ(columns::names_of(std::get<plan::Exchange>(plan.stages[2].action).uncombined), (Lines{"key", "argument"}));
  EXPECT_EQ(columns::names_of(plan.fields(plan.stages[3].inputs[0])), (Lines{"key", "accumulator"}));
}

TEST(Format1, TellsQueuedRowsThatWereCombinedFromThoseThatWereNot) {
  for (const Index stage : {2, 3}) {
    const columns::Batch passed = migrated_queue(stage, 2, "7,8");
    EXPECT_TRUE(passed.uncombined);
    EXPECT_EQ(columns::testing::spelled(passed), Lines{"7,8"});
    const columns::Batch combined = migrated_queue(stage, 3, "7,0,9");
    EXPECT_FALSE(combined.uncombined);
    EXPECT_EQ(columns::testing::spelled(combined), Lines{"7,9"});
  }
  EXPECT_FALSE(migrated_queue(1, 2, "7,8").uncombined);
}

}  // namespace
}  // namespace cleave::checkpoint::format1
