// Groups at the sizes where they take their shortcuts.

#include <gtest/gtest.h>

#include <cstddef>

#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

TEST(FewGroups, AreSummedFromListsOfTheirRows) {
  const Job job(
      {"few.clv",
       "output o = range i in 0..5000\n"
       "  | select { i, wide = (1 - i % 2 * 2) * (9223372036854775807 - i), some = if i % 5 != 0 then i else null }\n"
       "  | group by k = i // 2 % 7 {\n"
       "      n = count(), odd = count_if(i % 2 == 1), total = sum(wide), low = min(wide), high = max(i / 3),\n"
       "      usual = mean(wide), known = count(some), part = sum(some), exact = sum(i / 3)\n"
       "    }"},
      {});
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  for (const std::size_t shards : {1, 2}) {
    EXPECT_EQ(job.difference(reference, job.run({.options = {.shards = shards}, .batch_rows = 2500})), "");
  }
}

TEST(KeysInRuns, AreCombinedWithoutATable) {
  // A null's cell is that of the key 0, which stands beside it. The last runs repeat the first keys.
  const Job job({"runs.clv",
                 "let rows = range i in 0..600000\n"
                 "  | select { i, k = i // 3 % 190000 }\n"
                 "output sums = rows | group by k { n = count(), total = sum(i), low = min(i) }\n"
                 "  | group { keys = count(), rows = sum(n), total = sum(total), wrong = count_if(low != 3 * k) }\n"
                 "output sides = rows | select { k = i // 6, side = if i % 6 < 3 then 0 else null } | distinct\n"
                 "  | group { n = count(), known = count(side) }"},
                {});
  const Outcome outcome = job.run({.options = {.shards = 2}});
  EXPECT_EQ(outcome.outputs.at("sums"), "keys,rows,total,wrong\n190000,600000,179999700000,0\n");
  EXPECT_EQ(outcome.outputs.at("sides"), "n,known\n200000,100000\n");
}

TEST(HotKey, IsCombinedWhileOtherRowsGoPast) {
  // The key 7 turns hot once the combiners have found that the others do not repeat.
  const Job job({"hot.clv",
                 "let rows = range i in 0..600000 | select { k = if i >= 200000 and i % 2 == 0 then 7 else i }\n"
                 "output sums = rows | group by k { n = count() } | group { keys = count(), most = max(n) }\n"
                 "output keys = rows | distinct | group { n = count() }"},
                {});
  const Outcome outcome = job.run({.options = {.shards = 4}});
  EXPECT_EQ(outcome.outputs.at("sums"), "keys,most\n400000,200001\n");
  EXPECT_EQ(outcome.outputs.at("keys"), "n\n400000\n");
}

}  // namespace
}  // namespace cleave::tests
