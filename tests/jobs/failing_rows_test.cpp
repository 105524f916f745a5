// `--skip-failures`: what the reference makes of small programs, and that every plan agrees with it.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

using ir::FailingRows;

constexpr const char* declared_rows = "input rows { id: i64, key: str, d: i64, ts: time } watermark ts - 0s\n";

/// One in `rarity` has a `d` of zero.
std::string rows_with_zeros(int count, int rarity) {
  Random random(count);
  std::string text = "id,key,d,ts\n";
  for (int id = 0; id < count; ++id) {
    text += fmt::format("{},the key number {},{},2025-01-01T00:{:02}:{:02}Z\n", id, random.below(3 + id / 10),
                        random.one_in(rarity) ? 0 : 1 + random.below(5), id / 60, id % 60);
  }
  return text;
}

Outcome reference_of(const std::string& program, const std::string& rows = "") {
  Job job({"p.clv", declared_rows + program}, {{"rows.csv", "id,key,d,ts\n" + rows}});
  job.skip_failures(FailingRows::List);
  return job.run_reference();
}

constexpr const char* few_rows =
    "0,a,0,2025-01-01T00:00:00Z\n1,a,1,2025-01-01T00:00:01Z\n2,a,0,2025-01-01T00:00:04Z\n3,a,2,2025-01-01T00:00:07Z\n";

TEST(FailingRows, StartNoKeyAndChangeNoState) {
  const Outcome outcome = reference_of(
      "output o = rows | scan by key with { first = id, n = 0 } { n = n + 1, q = 6 // d } | select { first, n, q }",
      few_rows);
  EXPECT_EQ(outcome.outputs.at("o"), "first,n,q\n1,1,6\n1,2,3\n");
  EXPECT_EQ(outcome.failed_rows, 2);
  EXPECT_EQ(outcome.rejects.begin()->second,
            R"({"source":"p.clv","line":2,"reason":"integer division by zero",)"
            R"("text":"{\"id\":0,\"key\":\"a\",\"d\":0,\"ts\":\"2025-01-01T00:00:00Z\"}"})"
            "\n"
            R"({"source":"p.clv","line":2,"reason":"integer division by zero",)"
            R"("text":"{\"id\":2,\"key\":\"a\",\"d\":0,\"ts\":\"2025-01-01T00:00:04Z\"}"})"
            "\n");
}

TEST(FailingRows, CountInTheOperatorsBefore) {
  const Outcome outcome =
      reference_of("output o = rows | scan by key with { n = 0 } { n = n + 1 } | select { n, q = 6 // d }", few_rows);
  EXPECT_EQ(outcome.outputs.at("o"), "n,q\n2,6\n4,3\n");
}

TEST(FailingRows, MoveNoDeadline) {
  const Outcome outcome = reference_of(
      "output o = rows | sort ts | scan by key with { n = 0 } { n = n + 6 // d } until ts + 5s as over\n"
      "  | where over | select { n, ts }",
      few_rows);
  EXPECT_EQ(outcome.outputs.at("o"), "n,ts\n6,2025-01-01T00:00:06Z\n3,2025-01-01T00:00:12Z\n");
}

TEST(FailingRows, CountOnlyAsFarAsALimitTakes) {
  const Outcome outcome = reference_of("output o = rows | select { q = 6 // d } | take 1", few_rows);
  EXPECT_EQ(outcome.outputs.at("o"), "q\n6\n");
  EXPECT_EQ(outcome.failed_rows, 1);
}

TEST(FailingRows, CountInEachRoundUnlessTheyArePinned) {
  const auto count = [](const std::string& step) {
    return reference_of("loop r in 0..3 with all = (rows | select { id }) {\n  next all = rows | select { id = " +
                            step + " } | union all\n}\noutput o = all",
                        few_rows)
        .failed_rows;
  };
  EXPECT_EQ(count("6 // d"), 2);
  EXPECT_EQ(count("r // d"), 6);
}

TEST(FailingRows, LeaveOtherFaultsToStopTheRun) {
  for (const auto& [program, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"output o = rows | group { s = sum(d + 9223372036854775800) }",
            "overflow: the result does not fit its type"},
           {"output o = rows | assert d > 0", "the assertion fails"},
           {"output o = rows | lookup (rows | select { key, e = d }) on key", "repeats the key"},
           {"output o = rows | lookup (rows | where id > 0 | select { id, e = d }) on id", "has no match"},
           {"output o = range i in 0..i64(\"many\") | union (rows | select { i = id })", "cannot read"}}) {
    Job job({"p.clv", declared_rows + std::string(program)}, {{"rows.csv", "id,key,d,ts\n" + std::string(few_rows)}});
    job.skip_failures(FailingRows::Count);
    const Outcome reference = job.run_reference();
    EXPECT_NE(reference.error.find(message), std::string::npos) << reference.error;
    EXPECT_EQ(reference.error.find("--skip-failures"), std::string::npos) << reference.error;
    EXPECT_EQ(job.difference(reference, job.run(random_trial(2, 1))), "") << program;
  }
}

TEST(FailingRows, KeepTheTextOfTheirFault) {
  Job job({"p.clv", R"(output o = range i in 0..3
    | scan with { s = "a text that is no JSON" } { before = s, s = "another long text, " + str(i) }
    | select { v = json(before, "a") })"},
          {});
  const plan::Plan unaware = job.compile({});
  EXPECT_NE(job.run(unaware, {}).error.find(R"(cannot read "a text that is no JSON")"), std::string::npos);
  job.skip_failures(FailingRows::List);
  const Outcome outcome = job.run(unaware, {});
  EXPECT_EQ(outcome.failed_rows, 3);
  EXPECT_NE(outcome.rejects.begin()->second.find("a text that is no JSON"), std::string::npos);
}

struct Shape {
  const char* name;
  const char* program;
  bool counts_alike = true;  ///< Also under a plan that was made without the flag.
};

class FailingRowsIn : public testing::TestWithParam<Shape> {};

TEST_P(FailingRowsIn, AreSkippedByEveryPlan) {
  Job job({"p.clv", std::string(declared_rows) + GetParam().program}, {{"rows.csv", rows_with_zeros(300, 5)}});
  Trial whole_batches = random_trial(2, 1, job.locations());
  whole_batches.batch_rows.reset();
  const plan::Plan unaware = job.compile(whole_batches);
  EXPECT_NE(job.run_reference().error.find("pass --skip-failures"), std::string::npos);

  for (const FailingRows failing_rows : {FailingRows::List, FailingRows::Count}) {
    job.skip_failures(failing_rows);
    const Outcome reference = job.run_reference();
    ASSERT_EQ(reference.error, "");
    EXPECT_GT(reference.failed_rows, 0);
    EXPECT_EQ(job.difference(reference, job.run(whole_batches)), "");
    Trial trial = random_trial(3, 2 + static_cast<int>(failing_rows), job.locations());
    trial.batch_rows = 15;
    trial.options.forced_changes = 0;
    Recoveries recoveries;
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << describe(trial);
    if (failing_rows == FailingRows::List) continue;
    Outcome resumed = job.run(unaware, whole_batches);
    if (!GetParam().counts_alike) resumed.failed_rows = reference.failed_rows;
    EXPECT_EQ(job.difference(reference, resumed), "");
  }
}

INSTANTIATE_TEST_SUITE_P(, FailingRowsIn,
                         testing::Values(Shape{"Steps", R"(
          output o = rows | where id % 7 != 0 | set { v = [id, d], s = key + str(id) } | set { q = v // d } | where id % 3 != 0
          output p = rows | explode part in split(key, substr(" ", 0, d)) | select { id, part })"},
                                         Shape{"Scans", R"(
          output o = rows
            | scan by key with { trail = key + " begins", first = 60 // (id % 4), n = 0 } {
                n = n + 1, trail = substr(str(id) + trail, 0, 30), q = 60 // d
              }
            | select { id, first, n, trail, r = i64(substr(trail, 0, id % 3)) })"},
                                         Shape{"ArraysInPlace", R"(
          output o = rows
            | scan by key with { sums = [0 for i in 0..40], name = key + " and more" } {
                sums = sums + id, name = substr(str(id) + name, 0, 20), q = 60 // d
              }
            | select { id, name, s = sums[id % 40] // (id % 9) })"},
                                         Shape{"Deadlines", R"(
          let timely = rows | sort ts
          output o = timely | scan by key with { n = 0, s = key + str(id) } { n = n + 60 // d } until ts + 9s as over
          output p = timely | scan by key with { n = 6 // (id % 5) } { n = n + 60 // d } until ts + 9s
            | select { id, r = n // (id % 7) })"},
                                         Shape{"Limits", R"(
          output o = rows | set { q = 60 // d } | explode i in 0..3 | set { r = 6 // ((id + i) % 4) } | take 200
            | set { s = 6 // (id % 5) } | take 101
          output p = range i in -50..2000 | explode j in 0..3 | select { q = 6 // ((i + j) % 3) } | take 41)"},
                                         Shape{"Aggregates", R"(
          output o = rows | group by k = id // d { n = count(), s = sum(60 // (id % 6)) } | select { k, r = s // (n - 1) }
          output p = rows | window ts every 10s by key { s = sum(60 // d) })"},
                                         Shape{"EqualSteps", R"(
          output o = rows | group by key { s = sum(60 // d) }
          output p = rows | group by key { s = sum(60 // d) })",
                                               false},
                                         Shape{"Sends", R"(
          process hub
          let small = rows | where id < 40 | send hub | select { id, q = 60 // d }
          output o = rows | send hub | lookup small on id else drop | send main)"},
                                         Shape{"Loops", R"(
          loop r in 0..40 with best = (rows | select { id, cost = id * 9 }) {
            let links = rows | select { id, onward = (id * 7 + 1) % 300, step = 6 // d }
            let offers = best | join links on id | select { id = onward, cost = cost + step + 0 // (cost % 11) }
            next best = best | union offers | group by id { cost = min(cost) }
          }
          output o = best)",
                                               false}),
                         [](const auto& shape) { return std::string(shape.param.name); });

}  // namespace
}  // namespace cleave::tests
