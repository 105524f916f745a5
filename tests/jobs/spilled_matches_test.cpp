#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <utility>

#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

/// Half the rows of `large` have the key 5.
Job matching(const std::string& pipeline) {
  std::string small = "k,a\n,0\n";
  std::string large = "k,b\n";
  for (int row = 0; row < 60; ++row) small += fmt::format("{},{}\n", row * row + 4, row);
  for (int row = 0; row < 900; ++row) large += fmt::format("{},{}\n", row % 2 == 0 ? 5 : row, row);
  const std::string inputs = "input small { k: i64?, a: i64 } input large { k: i64, b: i64 }\n";
  return {{"p.clv", inputs + "output o = " + pipeline}, {{"small.csv", small}, {"large.csv", large}}};
}

TEST(SpilledMatches, GiveTheRowsAndTheFailureOfTheReference) {
  const std::pair<const char*, const char*> cases[] = {
      {"small | join large on k", ""},
      {"small | join large on k else null", ""},
      {"small | join large on k full", ""},
      {"large | without (large | where b % 3 == 1) on k", ""},
      {"large | lookup (large | select { b, c = b * 2 }) on b", ""},
      {"large | lookup (large | where b % 100 != 70 | select { b, c = k }) on b", "b = 70"},
      {"small | lookup (large | select { a = b % 700, b }) on a", "a = 0"},
      {"small | where a < 0 | lookup (large | select { a = b % 700, q = 1 // (b - 850) }) on a", "a = 0"},
  };
  std::uint64_t seed = 0;
  for (const auto& [pipeline, error] : cases) {
    const Job job = matching(pipeline);
    const Outcome reference = job.run_reference();
    EXPECT_EQ(reference.error.empty(), *error == '\0') << reference.error;
    EXPECT_THAT(reference.error, testing::HasSubstr(error));
    Trial trial = random_trial(3, ++seed);
    trial.sizes_known = false;
    trial.blind_hosts = 0;
    trial.credit.state_bytes = 8192;
    Recoveries recoveries;
    EXPECT_EQ(job.difference(reference, job.run(trial)), "") << pipeline << ": " << describe(trial);
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "")
        << pipeline << ": " << describe(trial);
  }
}

}  // namespace
}  // namespace cleave::tests
