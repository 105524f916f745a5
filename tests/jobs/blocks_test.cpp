// The steps that keep whole blocks of an order on each shard, at sizes at which the planner chooses them.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

struct BlocksCase {
  const char* name;
  const char* outputs;
  bool fails = false;
};

const BlocksCase blocks_cases[] = {
    {"number", "output o = rows | where k != 3 | explode j in 0..k | number n"},
    {"number_after_keys", "output o = rows | number m by k | number n | number l by id"},
    {"number_with_watermarks", "output o = rows | number n | window ts every 9s by k { last = max(n) }"},
    {"take",
     "output o = rows | where k != 1 | set { v = [id + j for j in 0..4000] } | take 150\n"
     "  | select { id, x = v[k] }\n"
     "output all = rows"},
    {"sort_and_number", "output o = rows | sort k desc, name | number n | sort k | explode j in 0..2 | sort j"},
    {"sort_equal_rows", "output o = rows | select { k } | union (rows | select { k })"},
    {"sort_by_time", "output o = rows | sort ts | number n by k"},
    {"sort_in_a_cluster",
     "cluster c[2]\n"
     "output o = rows | broadcast c | sort name | number n | send main"},
    {"failure_before_number", "output o = rows | where 1 // (id - 170) < 9 | number n | where 1 // (n - 190) < 9",
     true},
    {"failure_after_number", "output o = rows | where 1 // (id - 170) < 9 | number n | where 1 // (n - 160) < 9", true},
    {"failure_after_sort", "output o = rows | sort name | where 1 // (k - 2) < 9", true},
};

InputFile rows_for_blocks(std::uint64_t seed) {
  Random random(seed);
  std::string text = "id,k,name,ts\n";
  for (int row = 0; row < 240; ++row) {
    text += fmt::format("{},{},a name that ends in {},{}\n", row, random.below(5), random.below(30),
                        1000 + row - random.between(0, 4));
  }
  return {"rows.csv?time=unix", text};
}

class InBlocks : public testing::TestWithParam<BlocksCase> {};

TEST_P(InBlocks, MatchesTheReferenceWithAndWithoutCrashes) {
  const std::string input = "input rows { id: i64, k: i64, name: str, ts: time } watermark ts - 5s\n";
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(5)) {
    const Job job({"blocks.clv", input + GetParam().outputs}, {rows_for_blocks(seed)});
    const Outcome reference = job.run_reference();
    ASSERT_EQ(!reference.error.empty(), GetParam().fails) << reference.error;
    Trial trial = random_trial(seed % 5 + 2, seed, job.locations());
    trial.sizes_known = false;
    trial.batch_rows = seed % 7 + 5;
    SCOPED_TRACE(describe(trial));
    EXPECT_EQ(job.difference(reference, job.run(trial)), "");
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << "with crashes";
  }
  EXPECT_GT(recoveries.from_checkpoints, 0);
}

INSTANTIATE_TEST_SUITE_P(Jobs, InBlocks, testing::ValuesIn(blocks_cases), CaseName());

}  // namespace
}  // namespace cleave::tests
