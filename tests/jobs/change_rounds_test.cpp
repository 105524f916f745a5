// Loops that recompute whole streams: rounds by changes give the reference's outcome, and move fewer rows.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random_programs.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// A path, which takes a round for each step to settle, beside cliques of 4 that settle at once.
std::string path_and_cliques(int cliques, int steps = 39) {
  return fmt::format(R"(
let path = range src in 0..{} | set {{ dst = src + 1 }}
let cliques = range i in 0..{} | select {{ src = 100 + i // 4, dst = 100 + i // 16 * 4 + i % 4 }} | where src != dst
let links = path | union (path | select {{ src = dst, dst = src }}) | union cliques
let nodes = links | select {{ node = src }} | distinct
)",
                     steps, cliques * 16);
}

constexpr const char* components = R"(
loop round in 0..LIMIT with state = (nodes | set { label = node }) {
  let offers = links | lookup state on src == node | group by node = dst { offer = min(label) }
  let merged = state | lookup offers on node
  repeat if merged | where offer < label
  next state = merged | select { node, label = min(label, offer) } CHECK
}
output state)";

std::string components_with(const std::string& limit, const std::string& check) {
  std::string text = components;
  text.replace(text.find("LIMIT"), 5, limit);
  return text.replace(text.find("CHECK"), 5, check);
}

struct RecomputingLoop {
  std::string name;
  std::string text;
};

std::vector<RecomputingLoop> recomputing_loops() {
  return {{"components", components_with("100", "")},
          {"bellman_ford", R"(
loop round in 0..45 with state = (nodes | set { d = if node % 4 == 0 and node != 4 then 1e9 else f64(node % 100 * 9) }) {
  next state = state | join links on node == src | select { node = dst, d = d + 0.1 } | union state
    | group by node { d = min(d) }
}
output state)"},
          {"label_propagation", R"(
loop round in 0..45 with state = (nodes | set { label = if node < 100 then node else node // 4 }) {
  next state = links | lookup state on src == node | group by node = dst, label { n = count() }
    | group by node { label = max_by(label, n * 10000 - label) }
}
output state)"},
          {"k_core", R"(
loop round in 0..100 with state = nodes {
  let kept = links | within state on src == node | within state on dst == node
    | group by node = dst { degree = count() } | where degree >= 2 | select { node }
  repeat if state | without kept on node
  next state = kept
}
output state)"},
          {"breadth_first", R"(
loop hops in 1..100 with state = (nodes | where node == 0 or node >= 100 | set { distance = 0 }) {
  let fresh = state | join links on node == src | group by node = dst { distance = hops } | without state on node
  repeat if fresh
  next state = state | union fresh | group by node, distance { n = count() } | select { node, distance }
}
output state)"},
          {"emitting_in_a_cluster", R"(
cluster crew[2]
loop round in 0..45 with state = (nodes | set { label = node }) {
  let offers = links | lookup state on src == node | send crew[dst % 2] | where label >= 0 | send main from member
    | group by node = dst { label = min(label), member = max(member) }
  emit kinds = offers | group by member { kinds = count_distinct(label) }
  next state = offers | select { node, label } | union state | group by node { label = min(label) }
}
output kinds)"}};
}

Trial by_changes(std::optional<std::uint64_t> forced) {
  return {.options = {.shards = 2, .forced_changes = forced}, .sizes_known = false};
}

Outcome run_whole(const Job& job) {
  return job.run({.options = {.shards = 2, .disabled = {"incremental"}}, .sizes_known = false});
}

class RecomputingLoops : public testing::TestWithParam<RecomputingLoop> {};

TEST_P(RecomputingLoops, GiveTheSameRowsAndMoveFewer) {
  const Job job({"loop.clv", path_and_cliques(100) + GetParam().text}, {});
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  const Outcome always = job.run(by_changes(0));
  EXPECT_EQ(job.difference(reference, always), "");
  EXPECT_LT(always.load.bytes, run_whole(job).load.bytes * 3 / 4);
  Trial switching = by_changes(7);
  EXPECT_EQ(job.difference(reference, job.run(switching)), "");
  Recoveries recoveries;
  EXPECT_EQ(job.difference(reference, job.run_with_crashes(switching, recoveries)), "");
}

INSTANTIATE_TEST_SUITE_P(ChangeRounds, RecomputingLoops, testing::ValuesIn(recomputing_loops()), CaseName());

std::vector<std::uint64_t> seeds_of_loops() {
  std::vector<std::uint64_t> seeds = test_seeds();
  std::erase_if(seeds, [](std::uint64_t seed) { return !random_program(seed).has_loop; });
  return seeds;
}

class RandomLoopsByChanges : public testing::TestWithParam<std::uint64_t> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(RandomLoopsByChanges);

TEST_P(RandomLoopsByChanges, MatchTheReference) {
  const std::uint64_t seed = GetParam();
  const RandomProgram program = random_program(seed);
  const Job job({"random.clv", program.text}, program.inputs);
  Trial trial = random_trial(1 + seed % 3, seed, job.locations());
  trial.batch_rows.reset();
  trial.options.forced_changes = 0;
  EXPECT_EQ(job.difference(job.run_reference(), job.run(trial)), "")
      << describe(trial) << "\n"
      << program.text << keep_failure("cleave-seed", seed, program.text, program.inputs);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomLoopsByChanges, testing::ValuesIn(seeds_of_loops()),
                         testing::PrintToStringParamName());

TEST(ChangeRounds, StartByThemselvesOnceLittleChanges) {
  const Job job({"loop.clv", path_and_cliques(1500, 60) + components_with("100", "")}, {});
  const Outcome chosen = job.run(by_changes(std::nullopt));
  const Outcome whole = run_whole(job);
  EXPECT_EQ(chosen.outputs, whole.outputs);
  EXPECT_LT(chosen.load.bytes, whole.load.bytes * 3 / 4);
}

TEST(ChangeRounds, ReportTheFailureOfAWholeRound) {
  for (const auto& [text, error] : {std::pair{components_with("20", ""), "has not converged"},
                                    {components_with("100", "| assert node < 30 or label != 7"), "node = 30"}}) {
    const Job job({"loop.clv", path_and_cliques(4) + text}, {});
    const Outcome reference = job.run_reference();
    EXPECT_THAT(reference.error, HasSubstr(error));
    EXPECT_EQ(job.run(by_changes(0)).error, reference.error);
    Recoveries recoveries;
    EXPECT_EQ(job.run_with_crashes(by_changes(0), recoveries).error, reference.error);
  }
}

TEST(ChangeRounds, ABroadcastKeepsItsOrderForOneReaderAndNotForAnother) {
  const Job job({"loop.clv", R"(
cluster crew[2]
let numbers = range i in 0..6
loop r in 0..3 with s = (range k in 0..1) {
  let there = numbers | broadcast crew
  let first = there | send main in order | take 3 | select { k = i }
  next s = there | select { k = i + r } | send main | union first | union s
}
output total = s | group { k = sum(k) })"},
                {});
  Trial trial = by_changes(0);
  trial.options.disabled = {"pin"};
  EXPECT_EQ(job.run(trial).outputs.at("total"), "k\n129\n");
}

std::vector<std::string> change_choices(const std::string& loop) {
  std::vector<std::string> said;
  for (const ir::Choice& choice : Job({"loop.clv", path_and_cliques(4) + loop}, {}).plan({}).choices) {
    if (choice.rule == "incremental") said.push_back(choice.what + ": " + choice.why);
  }
  return said;
}

TEST(ChangeRounds, ThePlanSaysWhichLoopsHaveThem) {
  EXPECT_THAT(change_choices(components_with("100", "")), Contains(HasSubstr("may go by the changes of `state`")));
  EXPECT_THAT(change_choices(components_with("10", "")), Contains(HasSubstr("too few rounds")));
  EXPECT_THAT(change_choices(components_with("100", "| where label != round")),
              Contains(HasSubstr("reads the counter")));
  EXPECT_THAT(change_choices(R"(
loop round in 0..100 with ranks = (nodes | set { rank = 1.0 }) {
  next ranks = links | lookup ranks on src == node | group by node = dst { rank = sum(rank / 3) }
}
output ranks)"),
              Contains(HasSubstr("sums of floats")));
}

TEST(ChangeRounds, AddNoCodeToCompile) {
  const Job job({"loop.clv", path_and_cliques(4) + components_with("100", "")}, {});
  const plan::Plan with = job.plan({});
  const plan::Plan without = job.plan({.options = {.disabled = {"incremental"}}});
  EXPECT_GT(with.stages.size(), without.stages.size());
  EXPECT_EQ(with.code, without.code);
}

}  // namespace
}  // namespace cleave::tests
