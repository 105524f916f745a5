// Jobs with far more state than their budget, with and without crashes.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

struct SpillingCase {
  const char* name;
  const char* steps;  ///< After `rows`.
};

const SpillingCase spilling_cases[] = {
    {"a_sample_sort", "sort text desc, k"},
    {"a_sort_of_one_key", "sort same"},
    {"an_unordered_output", "group by i, text { n = count() }"},
    {"a_top_k", "sort k desc | take 300"},
    {"a_top_k_for_each_key", "sort text | take 2 by k"},
    {"a_left_side", "lookup (rows | group { top = max(i) })"},
    {"a_left_side_that_fails", "lookup (rows | group { n = count() }) | where n // (i - 450) != 7"},
};

class Spilling : public testing::TestWithParam<SpillingCase> {};

TEST_P(Spilling, ChangesNoByte) {
  const Job job(
      {"spilling.clv",
       fmt::format("let rows = range i in 0..500\n"
                   "  | set {{ k = i * 7919 % 151, same = 1, text = \"a rather long text \" + str(i * 31 % 977) }}\n"
                   "output o = rows | {}",
                   GetParam().steps)},
      {});
  const Outcome reference = job.run_reference();
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(2)) {
    Trial trial = random_trial(seed % 2 + 2, seed);
    trial.batch_rows = 40;
    trial.credit.state_bytes = seed % 2 == 0 ? 4096 : 16384;
    EXPECT_EQ(job.difference(reference, job.run(trial)), "") << describe(trial);
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << describe(trial);
  }
}

INSTANTIATE_TEST_SUITE_P(Jobs, Spilling, testing::ValuesIn(spilling_cases), CaseName());

TEST(SpillingLive, AWatermarkReleasesSpilledRowsInOrder) {
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(2)) {
    Random random(seed);
    std::string text = "ts,n\n";
    for (int row = 0; row < 400; ++row) text += fmt::format("{},{}\n", 1000 + row - random.between(0, 90), row);
    const Job job({"late.clv", "input rows { ts: time, n: i64 } watermark ts - 100s\noutput o = rows | sort ts"},
                  {{"rows.csv?live=yes&time=unix", text}});
    Trial trial = random_trial(seed % 2 + 2, seed);
    trial.batch_rows = 7;
    trial.credit.state_bytes = 2048;
    EXPECT_EQ(job.difference(job.run_reference(), job.run_with_crashes(trial, recoveries, 1)), "") << describe(trial);
  }
}

}  // namespace
}  // namespace cleave::tests
