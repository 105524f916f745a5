// Outputs that are written in pieces: what stands around their rows, and what it costs to put them in order.

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "runtime/io/system.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/seeds.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

TEST(Pieces, EveryFormatKeepsItsBytesThroughCrashes) {
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(5)) {
    for (const char* const format : {"csv", "json", "npy", "csv.gz", "parquet"}) {
      // The comment gives each job units of its own.
      const Job job({"pieces.clv", fmt::format("# {} {}\n"
                                               "let all = range i in 0..{}\n"
                                               "output in_order = all | number n by k = i % 7 | select {{ n }}\n"
                                               "output sorted = all | select {{ n = i * 37 % 101 }} | sort n\n"
                                               "output gathered = all | take 9\n"
                                               "output none = all | where i < 0\n",
                                               seed, format, 300 + seed)},
                    {}, format);
      const Outcome reference = job.run_reference();
      ASSERT_EQ(reference.error, "");
      const Trial trial = random_trial(seed % 5 + 1, seed);
      EXPECT_EQ(job.difference(reference, job.run(trial)), "") << format << ", seed " << seed;
      EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << format << ", seed " << seed;
    }
  }
  EXPECT_GT(recoveries.from_checkpoints, 0);
}

/// One output has row groups that end at a count of rows, and the other at a count of bytes.
TEST(Pieces, RowGroupsAreTheSameThroughCrashes) {
  const Job job({"groups.clv",
                 "output counted = range i in 0..270000\n"
                 "input texts { k: i64, text: str }\n"
                 "output weighed = range i in 0..100 | set { k = i % 2 } | lookup texts on k\n"},
                {{"texts.csv", "k,text\n0,short\n1," + std::string(700'000, 'x') + "\n"}}, "parquet");
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(3)) {
    Trial trial = random_trial(seed % 4 + 1, seed);
    trial.batch_rows.reset();
    EXPECT_TRUE(job.run(trial).outputs == reference.outputs) << describe(trial);
    EXPECT_TRUE(job.run_with_crashes(trial, recoveries).outputs == reference.outputs) << describe(trial);
  }
  EXPECT_GT(recoveries.from_checkpoints, 0);
}

/// A descriptor is a stream, whose text the launcher carries.
TEST(Pieces, AStreamGetsThemInOrder) {
  const Job job({"stream.clv", "output o = range i in 0..3000 | number n by k = i % 7"}, {});
  const std::string expected = job.run_reference().outputs.at("o");
  for (const std::uint64_t seed : test_seeds(3)) {
    const io::Temporary stream = io::open_temporary();
    const Trial trial = random_trial(seed % 5 + 1, seed);
    simulate(job.compile(trial), {.sinks = {stream.file.path()}, .batch_rows = trial.batch_rows}, trial.credit, seed);
    EXPECT_TRUE(read_file(stream.file.path()) == expected) << "seed " << seed;
  }
}

/// The range has hundreds of blocks, and each has a few rows of the output.
TEST(Pieces, CostAFewMessagesForEachShard) {
  constexpr std::size_t shards = 16;
  const Job job({"few.clv", "output o = range i in 0..400000 | where i % 100 == 0"}, {});
  const Outcome outcome = job.run({.options = {.shards = shards}, .hosts = shards});
  EXPECT_EQ(job.difference(job.run_reference(), outcome), "");
  EXPECT_LE(outcome.load.messages, 10 * shards);
}

}  // namespace
}  // namespace cleave::tests
