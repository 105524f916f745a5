// Keyed operators whose keys have watermarks: live, from files, and in less memory than their keys take.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

constexpr const char* forgetting_prelude = R"(
input events { id: i64, name: str, value: i64, ts: time } watermark ts - 8s
let rows = events | set { period = truncate(ts, 20s) }
output o = )";

std::string forgetting_events(std::uint64_t seed, int count, int names) {
  Random random(seed);
  std::string text = "id,name,value,ts\n";
  for (int row = 0; row < count; ++row) {
    text += fmt::format("{},a name that is not short {},{},{}\n", row, random.below(names), random.below(9),
                        row / 3 - 50 - random.between(0, 8));
  }
  return text;
}

const PipelineCase forgetting_cases[] = {
    {"group",
     "rows | group by name, period { n = count(), mid = median(value), kinds = count_distinct(value), "
     "oldest = first(id), most = max(name + str(id)) }"},
    {"group_by_each_time", "rows | group by ts { total = sum(value / 7) } | sort ts"},
    {"group_by_two_watermarks",
     "rows | group by period, name, later = truncate(ts + 3s, 7s) { n = count() }\n"
     "  | window period every 40s { groups = count(), most = max(n) }"},
    {"group_of_groups", "rows | group by period, name { n = count() } | group by period { most = max(n) }"},
    {"distinct", "rows | select { period, name } | distinct | window period every 1m { n = count() }"},
    {"distinct_after_a_window_by_its_time",
     "rows | number m by ts | window ts every 7s size 30s by ts { n = max(m) } | select { ts } | distinct"},
    {"take", "rows | take 2 by name, period"},
    {"number", "rows | number place by ts"},
    {"rank", "rows | sort period, value | rank place on value by period, name"},
    {"rolling", "rows | rolling 3 by name, period { total = sum(value / 7), least = min(name + str(id)) }"},
    {"rolling_over_time", "rows | sort ts | rolling ts size 9s by period, name { oldest = first(id), n = count() }"},
    {"scan", "rows | scan by period, name with { seen = \"\" } { seen = seen + str(id) + \" \" }"},
    {"scan_that_fails", "rows | scan by period with { q = 0 } { q = q + 9 // (id - 333) }", "zero"},
    {"quorum", "rows | quorum 3 by period, name { total = sum(value) } | group by period { most = max(total) }"},
    {"top_k", "rows | sort period, value desc | take 2 by period, name | number place by period, name"},
    {"top_k_by_each_time", "rows | sort ts, value desc | take 1 by ts"},
    {"top_k_by_other_keys", "rows | sort period, value desc | take 30 by name"},
    {"scan_before_a_window",
     "rows | scan by name with { n = 0 } { n = n + value } | window ts every 5s size 15s by name { most = max(n) }"},
    {"union_with_a_branch_that_spills",
     "rows | select { ts, name } | distinct | union (rows | select { ts, name }) | sort ts"},
    {"union_after_a_branch_that_does_not",
     "rows | select { ts, name } | union (rows | select { ts, name } | distinct) | sort ts"},
};

class ForgottenKeys : public testing::TestWithParam<PipelineCase> {};

TEST_P(ForgottenKeys, GiveWhatTheReferenceDoes) {
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(60)) {
    for (const bool is_live : {false, true}) {
      // A live job that fails has published some of its rows.
      if (is_live && *GetParam().error != '\0') continue;
      const Job job(
          {"forgetting.clv", std::string(forgetting_prelude) + GetParam().pipeline},
          {{is_live ? "events.csv?time=unix&live=yes" : "events.csv?time=unix", forgetting_events(seed, 400, 6)}});
      const Outcome reference = job.run_reference();
      ASSERT_TRUE(ends_as_expected(GetParam(), reference));
      const std::size_t variation = seed + std::string(GetParam().pipeline).size();
      Trial trial = random_trial(2 + variation % 2, variation);
      trial.batch_rows = 5;
      EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << describe(trial);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Jobs, ForgottenKeys, testing::ValuesIn(forgetting_cases), CaseName());

TEST(SpillingUnderWatermarks, EndsWithTheRowsOfTheReference) {
  for (const char* const pipeline : {
           "rows | group by day = truncate(ts, 1d), name { n = count() }",
           "rows | number place by name | window ts every 5s by name { most = max(place) }",
           "rows | select { period, name } | distinct | sort period",
           "rows | select { period, name } | union (rows | select { period, name } | distinct) | sort period",
       }) {
    const Job job({"spilled.clv", std::string(forgetting_prelude) + pipeline},
                  {{"events.csv?time=unix", forgetting_events(1, 1200, 1000)}});
    const Trial trial{
        .options = {.shards = 3}, .credit = {.exchange_bytes = 1, .state_bytes = 16 << 10}, .batch_rows = 20};
    const Outcome outcome = job.run_recoverably(trial, [&](plan::Plan plan, const auto& bindings, const auto& options) {
      checkpoint::CheckpointStore store(options, plan, bindings);
      store.start_attempt([] {});
      const Simulated run = simulate(plan, bindings, trial.credit, trial.seed, {.checkpoint_store = &store});
      EXPECT_GT(run.progress.workers.at(0).spilled_bytes, 0) << pipeline;
      return run.dropped.value();
    });
    EXPECT_EQ(job.difference(job.run_reference(), outcome), "") << pipeline;
  }
}

// One shard spills first, so the sorts stop at different watermarks, and the one that is ahead waits for the merge.
TEST(SpillingUnderWatermarks, DoesNotStallAnotherBranchOfItsSource) {
  const Job job({"branches.clv", std::string(forgetting_prelude) +
                                     "rows | number place by name | select { ts, id = id + place }\n"
                                     "  | union (rows | select { ts, id }) | sort ts | number line"},
                {{"events.csv?time=unix", forgetting_events(1, 900, 1000)}});
  const Outcome reference = job.run_reference();
  Trial trial{.options = {.shards = 3}, .credit = {1, 1}, .batch_rows = 5};
  trial.credit.state_bytes = 16 << 10;
  const plan::Plan compiled = job.compile(trial);
  for (; trial.seed < 8; ++trial.seed) EXPECT_EQ(job.difference(reference, job.run(compiled, trial)), "") << trial.seed;
}

}  // namespace
}  // namespace cleave::tests
