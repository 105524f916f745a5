#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <string>

#include "runtime/columns/position.hpp"
#include "runtime/columns/routing.hpp"
#include "runtime/spill/merger.hpp"
#include "runtime/spill/partitions.hpp"
#include "tests/runtime/state/chains.hpp"

namespace cleave::spill {
namespace {

using namespace state::testing;
using SpilledRun = spill::Run;

Lines drained(SpilledRun run) {
  Lines all;
  while (const std::optional<Batch> batch = run.take()) std::ranges::copy(spelled(*batch), std::back_inserter(all));
  return all;
}

TEST(SpillStore, UsesAgainTheRoomOfWhatWasDropped) {
  Store store("");
  auto first = store.write("aaaa");
  auto second = store.write("bbbb");
  const auto third = store.write("cccc");
  first.reset();
  second.reset();
  const auto joined = store.write("0123456");
  const auto last = store.write("dd");
  std::string bytes(13, ' ');
  joined->read(bytes.data());
  third->read(&bytes[7]);
  last->read(&bytes[11]);
  EXPECT_EQ(bytes, "0123456ccccdd");
  EXPECT_EQ(store.written_bytes(), 21);
}

TEST(SpillBudget, AsksTheLargestHolderFirstAndTheNextIfThatDeclines) {
  Budget budget(1000);
  std::string asked;
  Claim small(&budget, [&] { asked += 's'; });
  Claim middle(&budget, [&] {
    asked += 'm';
    middle.hold(0);
  });
  Claim large(&budget, [&] { asked += 'l'; });
  small.hold(100);
  middle.hold(300);
  large.hold(500);
  budget.enforce();
  EXPECT_EQ(asked, "");
  large.hold(700);
  EXPECT_TRUE(large.must_spill());
  EXPECT_FALSE(middle.must_spill());
  budget.enforce();
  EXPECT_EQ(asked, "lm");
  EXPECT_EQ(budget.room(), 200);
}

TEST(SpillRun, GivesBackRowsOfAnyLayoutInOrder) {
  const Lines wide{"a text that is too long for its cell,1 2 3,null", "short,4 5 6,7"};
  for (const std::size_t bytes : {std::size_t{1}, Budget::unlimited}) {
    Budget budget(bytes);
    SpilledRun run(budget);
    run.add(table({str, array_of(i32, 3), maybe(i64)}, wide));
    run.add(table({i64}, {"8"}));
    run.add(table({i64}, {"9"}));
    const Lines all{"a text that is too long for its cell,[1,2,3],null", "short,[4,5,6],7", "8", "9"};
    EXPECT_EQ(drained(run), all);
    EXPECT_EQ(drained(std::move(run)), all);
  }
}

TEST(SpillPartitions, DivideWhatOneShardGetsAndWhatOnePartitionGot) {
  Budget budget;
  Batch keys = counting_keys(0, 40000);
  std::vector<std::uint64_t> hashes(keys.rows);
  columns::route_hashes(keys.columns, hashes);
  keys = columns::gather(keys, columns::rows_where(keys.rows, [&](std::size_t row) {
                           return columns::shard_of_hash(hashes[row], 4) == 0;
                         }));
  Partitions first(budget);
  first.add(keys, 1);
  Partitions second(budget, 1);
  while (const std::optional<Batch> batch = first[0].take()) second.add(*batch, 1);
  for (std::size_t part = 1; part < first.size(); ++part) {
    EXPECT_NEAR(first[part].rows(), static_cast<double>(keys.rows) / first.size(), 100);
    EXPECT_GT(second[part].rows(), 0);
  }
}

TEST(SpillMerger, MergesMoreRunsThanItCanHoldAndStopsAtALimit) {
  constexpr std::int64_t runs = 50;
  constexpr std::int64_t rows = 2000;
  Budget budget(4096);
  Merger merger(budget);
  for (std::int64_t first = 0; first < runs; ++first) {
    Batch batch = counting_keys(0, rows);
    batch.position = batch.columns[0];
    batch = columns::gather(batch, columns::rows_where(rows, [&](std::int64_t row) { return row % runs == first; }));
    SpilledRun run(budget);
    run.add(batch);
    merger.add(std::move(run));
  }
  Lines merged;
  const auto take = [&] { std::ranges::copy(spelled(merger.take()), std::back_inserter(merged)); };
  while (merger.has_below(columns::position_bytes(777))) take();
  EXPECT_EQ(merged.size(), 777);
  while (!merger.empty()) take();
  EXPECT_EQ(merged, spelled(counting_keys(0, rows)));
}

TEST(SpillPieceLog, SavesEachPieceOnce) {
  Store store("");
  std::vector<Piece> pieces{{store, table({i64}, {"1", "2"})}};
  PieceLog log;
  Chains chains;
  const auto save = [&](Chains& out) {
    log.save(&out, pieces, [&](std::size_t piece) { out.pending_output(pieces[piece].read()); });
  };
  EXPECT_EQ(chains.checkpoint(save), 2);
  EXPECT_EQ(chains.checkpoint(save), 0);
  pieces = {{store, table({i64}, {"3"})}};
  EXPECT_EQ(chains.checkpoint(save), 1);
  EXPECT_EQ(chains.restored(), Lines{"3"});
}

}  // namespace
}  // namespace cleave::spill
