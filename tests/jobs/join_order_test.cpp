// Random trees of joins, which false estimates rearrange, against the reference.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/jobs/false_statistics.hpp"
#include "tests/jobs/random_joins.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

Trial misinformed_trial(const RandomProgram& program, std::uint64_t seed, std::uint64_t way) {
  const std::vector<std::set<std::string>> disabled{
      {}, {"order-joins"}, {"build-side"}, {"push-groups", "push-filters"}};
  Trial trial = random_trial(way % 3 + 1, seed * 4 + way);
  give_false_statistics(trial, program.inputs, trial.seed);
  if (way != 0) trial.options.disabled = disabled[seed % disabled.size()];
  return trial;
}

TEST(RearrangedJoins, MatchTheReference) {
  for (const std::uint64_t seed : test_seeds(2)) {
    const RandomProgram program = random_joins(seed);
    const Job job({"random.clv", program.text}, program.inputs);
    const Outcome reference = job.run_reference();
    for (const std::uint64_t way : {0, 1}) {
      const Trial trial = misinformed_trial(program, seed, way);
      Recoveries recoveries;
      const bool crashes = way == 1 && seed % 5 == 0;
      const std::string difference =
          job.difference(reference, crashes ? job.run_with_crashes(trial, recoveries) : job.run(trial));
      EXPECT_TRUE(difference.empty()) << describe(trial) << ": " << difference << "\n\n"
                                      << program.text
                                      << keep_failure("cleave-joins", seed, program.text, program.inputs);
    }
  }
}

TEST(RearrangedJoins, MeetEveryRuleAndGiveRows) {
  constexpr std::uint64_t programs = 100;
  std::map<std::string, std::uint64_t> met;
  for (std::uint64_t seed = 1; seed <= programs; ++seed) {
    const RandomProgram program = random_joins(seed);
    const Job job({"random.clv", program.text}, program.inputs);
    const Outcome reference = job.run_reference();
    if (!reference.error.empty() || std::ranges::count(reference.outputs.at("o"), '\n') < 2) continue;
    std::set<std::string> rules;
    for (const ir::Choice& choice : job.plan(misinformed_trial(program, seed, 0)).choices) rules.insert(choice.rule);
    for (const std::string& rule : rules) ++met[rule];
  }
  EXPECT_GE(met["order-joins"], programs / 10);
  EXPECT_GE(met["build-side"], programs / 20);
  EXPECT_GE(met["push-groups"], programs / 50);
}

}  // namespace
}  // namespace cleave::tests
