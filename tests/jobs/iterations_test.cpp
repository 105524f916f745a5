// Random loops in which little changes: incremental rounds and whole ones must both give the reference's outcome.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/jobs/job.hpp"
#include "tests/jobs/random_iterations.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

class Iterations : public testing::TestWithParam<std::uint64_t> {};

TEST_P(Iterations, MatchTheReferenceWholeOrNot) {
  const std::uint64_t seed = GetParam();
  const RandomProgram program = random_iteration(seed);
  const Job job({"random.clv", program.text}, program.inputs);
  const Outcome reference = job.run_reference();
  const auto trial = [&](std::size_t shards) {
    Trial chosen = random_trial(shards, seed * 8 + shards, job.locations());
    chosen.sizes_known = seed % 2 == 0;
    return chosen;
  };
  Trial whole = trial(2);
  whole.options.disabled = {"incremental"};
  // Without pinning no stream is a table, so every innermost loop goes by changes.
  Trial by_changes = trial(4);
  by_changes.options.disabled = {"pin"};
  by_changes.options.forced_changes = seed % 2 == 0 ? 0 : seed;
  for (const Trial& one : {trial(1), trial(3), whole, by_changes})
    EXPECT_EQ(job.difference(reference, job.run(one)), "") << describe(one);
  Recoveries recoveries;
  const Trial crashing = trial(2 + seed % 3);
  EXPECT_EQ(job.difference(reference, job.run_with_crashes(crashing, recoveries)), "") << describe(crashing);
  if (HasFailure()) ADD_FAILURE() << program.text << keep_failure("cleave-loop", seed, program.text, program.inputs);
}

INSTANTIATE_TEST_SUITE_P(Seed, Iterations, testing::ValuesIn(test_seeds(2)), testing::PrintToStringParamName());

TEST(IterationGenerator, MostProgramsGiveRowsAndSomeFail) {
  constexpr std::uint64_t programs = 120;
  std::uint64_t with_rows = 0;
  std::uint64_t failing = 0;
  for (std::uint64_t seed = 1; seed <= programs; ++seed) {
    const RandomProgram program = random_iteration(seed);
    const Outcome outcome = Job({"random.clv", program.text}, program.inputs).run_reference();
    failing += outcome.error.empty() ? 0 : 1;
    with_rows += outcome.error.empty() && std::ranges::count(outcome.outputs.at("last"), '\n') > 2 ? 1 : 0;
  }
  EXPECT_GT(with_rows, programs / 2);
  EXPECT_GT(failing, programs / 20);
}

}  // namespace
}  // namespace cleave::tests
