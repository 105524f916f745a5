// The outputs of random programs, written as Parquet and read again.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/jobs/job.hpp"
#include "tests/jobs/random_programs.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

Outcome read_back(const ir::Output& output, const std::string& parquet) {
  std::string fields;
  for (const ir::Field& field : output.fields) fields += fmt::format("`{}`: {}, ", field.name, to_string(field.type));
  const Job copy({"copy.clv", fmt::format("input rows {{ {} }}\noutput rows", fields)}, {{"rows.parquet", parquet}},
                 "jsonl");
  return copy.run_reference();
}

TEST(RandomOutputs, ComeBackFromParquet) {
  std::size_t rows = 0;
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds()) {
    const RandomProgram program = random_program(seed);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, program.text));
    const Outcome text = Job({"random.clv", program.text}, program.inputs, "jsonl").run_reference();
    if (!text.error.empty()) continue;
    const Job job({"random.clv", program.text}, program.inputs, "parquet");
    const Outcome written = job.run_reference();
    ASSERT_EQ(written.error, "");
    for (const ir::Output& output : planner::check({"random.clv", program.text}).outputs) {
      Outcome back = read_back(output, written.outputs.at(output.name));
      EXPECT_EQ(back.error, "");
      EXPECT_TRUE(back.outputs["rows"] == text.outputs.at(output.name)) << output.name;
      rows += static_cast<std::size_t>(std::ranges::count(back.outputs["rows"], '\n'));
    }
    if (seed % 8 != 1) continue;
    Trial trial = random_trial(seed % 3 + 2, seed, job.locations());
    trial.batch_rows = std::max(trial.batch_rows.value_or(1), program.largest_input / 20);
    EXPECT_TRUE(job.run(trial).outputs == written.outputs) << describe(trial);
    EXPECT_TRUE(job.run_with_crashes(trial, recoveries).outputs == written.outputs) << describe(trial);
  }
  if (test_seeds().size() >= 10) {
    EXPECT_GT(rows, 0);
  }
}

}  // namespace
}  // namespace cleave::tests
