// As-of lookups and running totals, on enough rows that they spill, forget and keep long lists.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

/// Two ticks a second, out of order, so that many tie.
Job tick_job(const std::string& outputs, const std::string& options, int ticks, std::size_t note_bytes) {
  Random random(2);
  std::string text = "id,key,ts,note\n";
  for (int id = 0; id < ticks; ++id) {
    const std::string key = random.one_in(20) ? "" : fmt::to_string(random.one_in(100) ? 9 : random.below(4));
    text +=
        fmt::format("{},{},{},{:x>{}}\n", id, key, 1000 + id / 2 - random.between(0, 19), id * 7919 % 1000, note_bytes);
  }
  const char* const sides = R"(
    input ticks { id: i64, key: i64?, ts: time, note: str } watermark ts - 20s
    let trades = ticks | where id % 2 == 0 | drop note
    let quotes = ticks | where id % 2 == 1 | select { key, quoted = ts, quote = id, note }
  )";
  return {{"p.clv", sides + outputs}, {{"ticks.csv?time=unix" + options, text}}};
}

void expect_any_run_to_agree(const Job& job, std::uint64_t seed, bool spills, const std::string& error = "") {
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error.empty(), error.empty()) << reference.error;
  ASSERT_THAT(reference.error, testing::HasSubstr(error));
  for (const std::size_t shards : {1, 3}) {
    Trial trial = random_trial(shards, seed + shards);
    trial.sizes_known = false;
    trial.blind_hosts = 0;
    trial.batch_rows = 100;
    if (spills) trial.credit.state_bytes = 8192;
    Recoveries recoveries;
    for (const Outcome& outcome : {job.run(trial), job.run_with_crashes(trial, recoveries)}) {
      EXPECT_EQ(outcome.error, reference.error) << describe(trial);
      // A live job keeps the rows that it wrote before it failed.
      EXPECT_EQ(error.empty() ? job.difference(reference, outcome) : "", "") << describe(trial);
    }
  }
}

constexpr const char* every_as_of_form = R"(
  output kept = trades | lookup quotes on key, ts >= quoted else null | select { id, quote, size = len(note) }
  output keyless = trades | sort ts | lookup (quotes | drop key) on ts >= quoted else drop | select { id, quote }
  output counted = trades | lookup quotes on key, ts >= quoted else drop | window ts every 10s { total = sum(quote) }
  output grouped = trades
    | lookup (quotes | group by key, quoted { quote = max(quote) }) on key, ts >= quoted else drop)";

TEST(AsOfLookups, SpillFromFiles) { expect_any_run_to_agree(tick_job(every_as_of_form, "", 600, 20), 10, true); }

TEST(AsOfLookups, KeepTheNewestRowOfARareKeyWhenLive) {
  expect_any_run_to_agree(tick_job(every_as_of_form, "&live=yes", 1200, 2000), 20, false);
}

TEST(AsOfLookups, StopAtTheSameRowHoweverTheyRun) {
  const char* const tied = "output o = trades | lookup (quotes | distinct) on key, ts >= quoted else drop";
  const char* const early =
      "output o = trades | where id > 300 | lookup (quotes | where key != 2) on key, ts >= quoted";
  for (const char* options : {"", "&live=yes"}) {
    expect_any_run_to_agree(tick_job(tied, options, 400, 20), 30, true, "more than one row with key = ");
    expect_any_run_to_agree(tick_job(early, options, 400, 20), 40, true, "`lookup` has no match for key = ");
  }
}

TEST(AsOfLookups, KeepTheirIndexThroughTheRoundsOfALoop) {
  const Job job({"p.clv", R"(
    let stops = range i in 0..20 | select { stop = 3 * i, to = 3 * i + 7 }
    loop round in 0..4 with walk = (range place in 0..1), own = (range place in 0..3) {
      next walk = walk | lookup stops on place >= stop | select { place = to }
      next own = own | lookup (own | select { below = place + 1 }) on place >= below else drop | select { place }
        | union (range place in 10 + round..11 + round)
    }
    output reached = walk
    output rest = own)"},
                {});
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  EXPECT_EQ(reference.outputs.at("reached"), "place\n25\n");
  EXPECT_EQ(reference.outputs.at("rest"), "place\n11\n12\n13\n");
  expect_any_run_to_agree(job, 50, false);
}

constexpr const char* every_running_form = R"(
  output keyed = ticks | window ts every 20s since 4m by key {
    n = count(), average = mean(id), kinds = count_distinct(note), newest = last(id), top = max(note) }
  output ranked = ticks | window ts every 20s since 10m {
    middle = median(id * 7919 % 1009), high = quantile(f32(id % 97), 0.9), word = quantile(note, 0.3) }
  output chained = ticks | window ts every 10s since 1m by key { n = count() }
    | select { t = window_end, n } | window t every 1m since 3m { most = max(n) })";

TEST(RunningTotals, SpillFromFiles) { expect_any_run_to_agree(tick_job(every_running_form, "", 1500, 12), 60, true); }

TEST(RunningTotals, RunLive) {
  expect_any_run_to_agree(tick_job(every_running_form, "&live=yes", 1500, 12), 70, false);
}

}  // namespace
}  // namespace cleave::tests
