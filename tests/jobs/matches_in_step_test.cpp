// Live matches on a key that has a watermark on both sides.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "planner/plan/in_step.hpp"
#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

constexpr const char* in_step_prelude = R"(
input events { id: i64, name: str, value: i64, ts: time } watermark ts - 8s
input others { id: i64, name: str, value: i64, ts: time } watermark ts - 3s
let rows = events | set { period = truncate(ts, 10s) }
let odd = rows | where value == 1 | select { period, name, partner = id }
let apart = others | where value < 2 | select { period = truncate(ts, 10s), name, partner = id }
let best = odd | group by period, name { partner = max(partner) }
output o = )";

std::string in_step_events(std::uint64_t seed, int count, int rows_a_second, int lateness) {
  Random random(seed);
  std::string text = "id,name,value,ts\n";
  for (int row = 0; row < count; ++row) {
    text += fmt::format("{},a name that is not short {},{},{}\n", row, random.below(5), random.below(9),
                        row / rows_a_second - 50 - random.between(0, lateness));
  }
  return text;
}

const PipelineCase in_step_cases[] = {
    {"join", "rows | join odd on period, name | window ts every 20s { n = count(), most = max(partner) }"},
    {"join_of_two_inputs", "rows | join apart on name, period | group by period { total = sum(id * partner) }"},
    {"left_join", "rows | join apart on period, name else { partner = -1 } | sort ts, id, partner"},
    {"full_join", "odd | drop partner | join apart on period, name full"},
    {"lookup", "rows | lookup best on period, name else drop | number place by name"},
    {"lookup_before_a_window",
     "rows | lookup best on period, name else null | window ts every 5s { oldest = first(partner), n = count() }"},
    {"without", "rows | without apart on period, name"},
    {"without_before_a_sort", "rows | without odd on name, period | sort ts | take 2 by ts"},
    {"within_without_order", "rows | join odd on period, name | within apart on period | group by ts { n = count() }"},
    {"within_a_few_rows", "rows | within (apart | take 20) on period, name"},
    {"two_in_a_row", "rows | within apart on period | without odd on period, name | sort period"},
    {"lookup_without_a_match", "rows | lookup (rows | where id != 277 | select { ts, id }) on ts, id", "277"},
    {"lookup_of_a_repeated_key", "rows | lookup odd on period, name else drop", "lookup"},
};

class MatchesInStep : public testing::TestWithParam<PipelineCase> {};

TEST_P(MatchesInStep, GiveWhatTheReferenceDoes) {
  const std::string pipeline = GetParam().pipeline;
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(default_programs)) {
    std::vector<InputFile> inputs{{"events.csv?time=unix&live=yes", in_step_events(seed, 400, 3, 8)}};
    if (pipeline.find("apart") != std::string::npos) {
      inputs.push_back({"others.csv?time=unix&live=yes", in_step_events(seed + 1, 150, 1, 3)});
    }
    const Job job({"in_step.clv", in_step_prelude + pipeline}, inputs);
    const Outcome reference = job.run_reference();
    ASSERT_TRUE(ends_as_expected(GetParam(), reference));
    Trial trial = random_trial(2 + seed % 2, seed);
    trial.batch_rows = 5;
    const plan::Plan plan = job.compile(trial);
    for (const plan::Stage& stage : plan.stages) {
      if (stage.inputs.size() == 2 && !stage.interleaves) {
        EXPECT_TRUE(plan::takes_sides_in_step(stage)) << stage.title;
      }
    }
    // A live job that fails leaves what it has written.
    const auto check = [&](Outcome outcome) {
      if (!reference.error.empty()) outcome.outputs.clear();
      EXPECT_EQ(job.difference(reference, outcome), "") << describe(trial);
    };
    check(job.run_with_crashes(trial, recoveries));
    // With no credit to spare, a shard whose rows wait in a merge would hold up those that wait for a watermark.
    trial.credit.exchange_bytes = 1;
    check(job.run(plan, trial));
  }
}

INSTANTIATE_TEST_SUITE_P(Jobs, MatchesInStep, testing::ValuesIn(in_step_cases), CaseName());

}  // namespace
}  // namespace cleave::tests
