// Shows that checkpoints fall where they are promised, by looking at what each attempt starts from.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "runtime/worker/checkpoints/snapshot.hpp"
#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

/// How much work is left in a batch that was saved in the queue from one stage to another.
using WorkLeft = std::int64_t (*)(const plan::Stage& writer, const plan::Stage& reader, const columns::Batch& batch);

/// Leaves out the few rows that sum a test up.
std::int64_t rows_in(const columns::Batch& batch) {
  return batch.rows < 100 ? 0 : static_cast<std::int64_t>(batch.rows);
}

std::int64_t rounds_left(const plan::Stage& /*writer*/, const plan::Stage& reader, const columns::Batch& batch) {
  return std::holds_alternative<plan::Carry>(reader.action) ? *batch.columns.at(0).as<std::int64_t>() : 0;
}

std::int64_t groups_left(const plan::Stage& writer, const plan::Stage& /*reader*/, const columns::Batch& batch) {
  return std::holds_alternative<plan::Group>(writer.action) ? rows_in(batch) : 0;
}

/// The buckets that wait to be sorted, and the rest of the one that is being emitted.
std::int64_t sorted_left(const plan::Stage& writer, const plan::Stage& reader, const columns::Batch& batch) {
  const auto sorts = [](const plan::Stage& stage) { return std::holds_alternative<plan::SortBuckets>(stage.action); };
  return sorts(writer) || sorts(reader) ? rows_in(batch) : 0;
}

std::int64_t piled_up(const plan::Stage& /*writer*/, const plan::Stage& reader, const columns::Batch& batch) {
  return std::holds_alternative<plan::Lookup>(reader.action) ? rows_in(batch) : 0;
}

struct ResumedCase {
  const char* name;
  const char* program;
  WorkLeft work_left;
  bool fails = false;
};

const ResumedCase resumed_cases[] = {
    {"between_rounds",
     "loop round in 0..40 with s = (range i in 0..1 | select { left = 40 }) {\n"
     "  next s = s | select { left = left - 1 }\n"
     "}\n"
     "output s",
     rounds_left},
    {"while_a_loop_emits",
     "loop round in 0..40 with s = (range i in 0..300 | select { left = 40, i }) {\n"
     "  emit seen = s\n"
     "  next s = s | set { left = left - 1 }\n"
     "}\n"
     "output o = seen | stack 7 { i } | number place | where place % 100 == 0",
     rounds_left},
    {"while_a_group_emits", "output o = range i in 0..300000 | group by i { n = count() } | where i % 9973 == n",
     groups_left},
    {"while_a_sort_emits",
     "output o = range i in 0..300000 | select { k = i * 7919 % 300007 } | sort k\n"
     "  | where k % 3 != 0 | number place | where place % 9973 == 0",
     sorted_left},
    {"while_a_left_side_drains",
     "let all = range i in 0..300000\n"
     "output o = all | lookup (all | group { top = max(i) }) | where (top - i) % 9973 == 0",
     piled_up},
    {"before_a_spliced_row_fails",
     "let all = range i in 0..600000\n"
     "output o = all | lookup (all | group { n = count() }) | where n // (i // 10000 - 58) == 0",
     piled_up, true},
};

class Resumed : public testing::TestWithParam<ResumedCase> {};

TEST_P(Resumed, EachAttemptStartsWithLessToDo) {
  const Job job({"resumed.clv", GetParam().program}, {});
  std::vector<std::int64_t> left;
  const auto inspect = [&](const plan::Plan& plan, const std::vector<std::string>& parts) {
    std::int64_t work = 0;
    for (const std::string& part : parts) {
      const worker::Label label = worker::label_of(part);
      const plan::Stage& reader = plan.stages[label.stage];
      if (label.holder != worker::Holder::Queue && !std::holds_alternative<plan::SortBuckets>(reader.action)) continue;
      work += GetParam().work_left(plan.stages[reader.inputs[label.port].stage], reader, worker::unpack(part));
    }
    if (work != 0) left.push_back(work);
  };
  // Three falling values need a checkpoint amid the work, and another amid what was restored from that. Where those
  // fall depends on the thread that commits them, so a run may have too few.
  for (int run = 0; run < 6 && left.size() < 3; ++run) {
    left.clear();
    const Outcome outcome = job.run_in_short_attempts({.options = {.shards = 2}}, inspect);
    EXPECT_EQ(job.difference(job.run_reference(), outcome), "");
    EXPECT_EQ(!outcome.error.empty(), GetParam().fails) << outcome.error;
    left.erase(left.begin(), std::ranges::max_element(left));
    left.erase(std::unique(left.begin(), left.end()), left.end());
    EXPECT_TRUE(std::ranges::is_sorted(left, std::greater())) << fmt::format("{}", left);
  }
  EXPECT_GE(left.size(), 3U);
}

INSTANTIATE_TEST_SUITE_P(Jobs, Resumed, testing::ValuesIn(resumed_cases), CaseName());

/// Rows a few seconds out of order, with now and then one that is late.
InputFile live_rows(const std::string& name, std::uint64_t seed) {
  Random random(seed);
  std::string text = "key,ts,n\n";
  for (int row = 0; row < 90; ++row) {
    const int lag = random.one_in(15) ? 40 : random.between(0, 9);
    text += fmt::format("k{},{},{}\n", random.below(6), 1000 + 2 * row - lag, row);
  }
  return {name + ".csv?live=yes&time=unix&late=skip", text};
}

TEST(LiveJob, GoesOnAfterCrashesAndDrainsAsIfThereWereNone) {
  const std::string inputs =
      "input a { key: str, ts: time, n: i64 } watermark ts - 10s\n"
      "input b { key: str, ts: time, n: i64 } watermark ts - 10s\n";
  const char* const streaming =
      "output long = a | window ts every 2s size 141s by key { rows = count(), top = max_by(n, ts) }\n"
      "output windows = a | union b | window ts every 20s size 50s by key { rows = count(), top = max(n) }\n"
      "output sums = a | sort ts, n | scan by key with { total = 0 } { total = total + n }\n"
      "output pairs = a | join (b | select { n, other = key }) on n\n"
      "output totals = b | group by key { total = sum(n) }\n";
  // The left side is held back until the right has ended.
  const char* const waiting = "output o = a | lookup (b | group by key { top = max(n) }) on key else drop\n";
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(10)) {
    const Job job({"live.clv", inputs + (seed % 3 == 0 ? waiting : streaming)},
                  {live_rows("a", seed), live_rows("b", ~seed)});
    const Outcome reference = job.run_reference();
    ASSERT_EQ(reference.error, "");
    Trial trial = random_trial(seed % 4 + 1, seed);
    trial.batch_rows = seed % 5 + 3;
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries, 2)), "") << "seed " << seed;
  }
  EXPECT_GE(recoveries.from_checkpoints, test_seeds(10).size());
}

TEST(LiveJob, ReleasesEachRowEarlyAndOnceThroughCrashes) {
  const std::string program =
      "cluster voters[2]\n"
      "input a { key: str, ts: time, n: i64 } watermark ts - 10s\n"
      "input b { key: str, ts: time, n: i64 } watermark ts - 10s\n"
      "output sums = a | scan by key with { total = 0 } { total = total + n }\n"
      "output windows = a | union b | window ts every 6s by key { rows = count() }\n"
      "output agreed = a | broadcast voters | send main | quorum 2 of 2 by n, key | drop n\n"
      "output pairs = a | join (b | select { n, other = key }) on n | select { key, other }\n";
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(8)) {
    const Job job({"live.clv", program}, {live_rows("a", seed), live_rows("b", ~seed)});
    Trial trial = random_trial(seed % 3 + 1, seed);
    trial.batch_rows = seed % 5 + 3;
    trial.streams = true;
    EXPECT_EQ(job.difference(job.run_reference(), job.run_with_crashes(trial, recoveries)), "") << "seed " << seed;
  }
  EXPECT_GT(recoveries.from_checkpoints, 0);
}

TEST(Scan, SavesItsStatesAsTheColumnsThatTheProgramNames) {
  const Job job({"states.clv",
                 "output o = range i in 0..100000 | select { i, k = i % 3 }\n"
                 "  | scan by k with { last = \"\", pair = [0.0, 0.0], n = 0 } {\n"
                 "      last = \"a text that ends in \" + str(i), pair = pair + 1.0, n = n + 1\n"
                 "    }\n"
                 "  | where i == 99999 | select { last, x = pair[1], n }"},
                {});
  std::set<std::string> headings;
  const auto inspect = [&](const plan::Plan& plan, const std::vector<std::string>& parts) {
    for (const std::string& part : parts) {
      const worker::Label label = worker::label_of(part);
      if (label.holder != worker::Holder::KeyedState) continue;
      if (!std::holds_alternative<plan::Compute>(plan.stages[label.stage].action)) continue;
      const columns::Batch batch = worker::unpack(part);
      std::string heading;
      for (std::size_t column = 0; column < batch.columns.size(); ++column) {
        heading += label.names.at(column) + ": " + ir::to_string(batch.columns[column].type) + "; ";
      }
      headings.insert(heading);
    }
  };
  EXPECT_EQ(job.run_in_short_attempts({.options = {.shards = 2}}, inspect).outputs.at("o"),
            "last,x,n\na text that ends in 99999,33334.0,33334\n");
  EXPECT_EQ(headings, std::set<std::string>{"k: i64; last: str; pair: f64[2]; n: i64; "});
}

TEST(Combiner, IsEmptiedAndNotSaved) {
  const Job job({"few.clv", "output o = range i in 0..200000 | group by k = i % 1000 { n = count() } | where n != 200"},
                {});
  std::set<std::size_t> saved_rows;
  const auto inspect = [&](const plan::Plan& plan, const std::vector<std::string>& parts) {
    std::size_t rows = 0;
    for (const std::string& part : parts) {
      const worker::Label label = worker::label_of(part);
      const plan::Action& action = plan.stages[label.stage].action;
      const bool grouped = std::holds_alternative<plan::Group>(action) ||
                           std::holds_alternative<plan::GroupCombiner>(action) ||
                           std::holds_alternative<plan::Exchange>(action);
      if (grouped) rows += worker::unpack(part).rows;
    }
    saved_rows.insert(rows);
  };
  EXPECT_EQ(job.run_in_short_attempts({.options = {.shards = 2}}, inspect).outputs.at("o"), "k,n\n");
  saved_rows.erase(0);
  EXPECT_EQ(saved_rows, std::set<std::size_t>{1000});
}

TEST(Combiner, StillLetsRowsPastWithCheckpoints) {
  const Job job({"many.clv",
                 "output o = range i in 0..400000 | group by k = i % 200000 { total = sum(i) }\n"
                 "  | group { keys = count(), wrong = count_if(total != 2 * k + 200000) }"},
                {});
  const auto widths = [&](bool recoverable) {
    const plan::Plan plan = job.plan({.options = {.shards = 2, .recoverable = recoverable}});
    std::vector<std::size_t> columns;
    columns.reserve(plan.stages.size());
    for (const plan::Stage& stage : plan.stages) {
      const auto* exchange = std::get_if<plan::Exchange>(&stage.action);
      columns.push_back(stage.fields.size() + (exchange != nullptr ? exchange->uncombined.size() : 0));
    }
    return columns;
  };
  EXPECT_EQ(widths(true), widths(false));
  std::size_t resumed = 0;
  const auto count = [&](const plan::Plan& /*plan*/, const std::vector<std::string>& /*parts*/) { ++resumed; };
  EXPECT_EQ(job.run_in_short_attempts({.options = {.shards = 2}}, count).outputs.at("o"), "keys,wrong\n200000,0\n");
  EXPECT_GT(resumed, 0);
}

}  // namespace
}  // namespace cleave::tests
