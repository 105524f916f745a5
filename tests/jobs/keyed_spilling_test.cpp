// Keyed operators in far less memory than their keys take.

#include <gtest/gtest.h>

#include <cstddef>
#include <string>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

// Each key comes three times, far apart.
const char* const spilled_rows =
    "output o = range i in 0..6000 | select { i, k = \"a key that is not short \" + str(i * 7 % 2000) } | ";

const PipelineCase spilled_keys_cases[] = {
    {"group",
     "group by k { n = count(), total = sum(i / 7), middle = median(i), kinds = count_distinct(i % 4000 // 1500) }"},
    {"group_in_order", "group by k { oldest = first(i), all = concat(str(i), \" \") }"},
    {"group_with_one_large_key", "group by key = if i % 3 == 0 then i else -1 { middle = median(i) }"},
    {"window",
     "where i % 5 == 0 | set { t = time(i // 100 * 1000000) }\n"
     "  | window t every 20s size 40s by k { kinds = count_distinct(i), mid = "
     "median(i) }"},
    {"window_that_slides",
     "where i % 20 == 0 | set { t = time(i // 500 * 1000000) }\n"
     "  | window t every 1s size 34s by k { kinds = count_distinct(i), n = count() }"},
    {"distinct", "select { k, half = i // 3000 } | distinct"},
    {"number", "number place by k"},
    {"take", "take 2 by k"},
    {"rolling", "rolling 3 by k { total = sum(i / 7), oldest = first(i), middle = median(i) }"},
    {"rolling_over_time",
     "set { ts = time(\"2020-01-01\") + i // 3 * 1s } | sort ts | rolling ts size 20m by k { all = concat(str(i), \" "
     "\") }"},
    {"scan", "scan by k with { seen = \"\" } { seen = seen + str(i) }"},
    {"scan_that_fails", "scan by k with { q = 0 } { q = q + 9 // (i % 100 + max(4500 - i, 0)) }", "zero"},
    {"failure_after_a_scan_and_before_its_own",
     "scan by k with { q = 0 } { q = q + 9 // (5000 - i) } | set { r = q // (4990 - i) }", "i = 4990"},
    {"scan_that_fails_before_its_input_does",
     "set { r = 9 // (5000 - i) } | scan by k with { q = 0 } { q = r // (4990 - i) }", "i = 4990"},
};

class SpilledKeys : public testing::TestWithParam<PipelineCase> {};

TEST_P(SpilledKeys, GiveWhatTheReferenceDoes) {
  const Job job({"spilled.clv", std::string(spilled_rows) + GetParam().pipeline}, {});
  const Outcome reference = job.run_reference();
  ASSERT_TRUE(ends_as_expected(GetParam(), reference));
  Recoveries recoveries;
  for (const std::size_t shards : {1, 3}) {
    const Trial trial{.options = {.shards = shards},
                      .credit = {.exchange_bytes = 4096, .state_bytes = 32 << 10},
                      .batch_rows = 200,
                      .seed = shards};
    const Outcome outcome = shards == 1 ? job.run(trial) : job.run_with_crashes(trial, recoveries);
    EXPECT_EQ(job.difference(reference, outcome), "") << describe(trial);
  }
}

INSTANTIATE_TEST_SUITE_P(Jobs, SpilledKeys, testing::ValuesIn(spilled_keys_cases), CaseName());

TEST(SpilledScan, ResumesWithoutABudgetFromAnyStep) {
  const Job job({"aside.clv", "output o = range i in 0..12000 | select { i, k = i % 5000 } | number place by k"}, {});
  const Outcome reference = job.run_reference();
  const Trial trial{.options = {.shards = 2}, .credit = {.state_bytes = 64 << 10}, .batch_rows = 500};
  const auto attempt = [&](plan::Plan& plan, const io::Bindings& bindings, const checkpoint::Options& options,
                           worker::Credit credit, Fate fate) {
    checkpoint::CheckpointStore store(options, plan, bindings);
    EXPECT_EQ(store.start_attempt([] {}).metadata.has_value(), fate.checkpoint_every == 0);
    fate.checkpoint_store = &store;
    return simulate(plan, bindings, credit, trial.seed, fate);
  };
  std::size_t steps = 0;
  for (const std::size_t fifths : {0, 2, 3, 4}) {
    const Outcome outcome = job.run_recoverably(trial, [&](plan::Plan plan, const auto& bindings, const auto& options) {
      Fate fate{.checkpoint_every = 20, .even_pace = true};
      if (fifths != 0) fate.crash_at = steps * fifths / 5;
      const Simulated first = attempt(plan, bindings, options, trial.credit, fate);
      if (fifths == 0) {
        steps = first.steps;
        EXPECT_GT(first.progress.workers.at(0).spilled_bytes, 0);
        return first.dropped.value();
      }
      plan.locations[0].shards = 3;
      return attempt(plan, bindings, options, {}, {}).dropped.value();
    });
    EXPECT_EQ(job.difference(reference, outcome), "") << fifths;
  }
}

TEST(SpilledScan, DoesNotPutOffATakeThatEndsItsInput) {
  const Job job({"endless.clv",
                 "output o = range i in 0..1000000000000000 | select { i, k = i % 3000 } | number place by k\n"
                 "  | where place == 2 | take 2"},
                {});
  const Outcome outcome = job.run({.options = {.shards = 2}, .credit = {.state_bytes = 1024}});
  EXPECT_EQ(outcome.outputs.at("o"), "i,k,place\n6000,0,2\n6001,1,2\n");
}

}  // namespace
}  // namespace cleave::tests
