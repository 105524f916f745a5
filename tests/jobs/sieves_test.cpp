#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "runtime/worker/topology.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random_programs.hpp"

namespace cleave::tests {
namespace {

using Places = std::vector<std::string>;

/// Row 70 of `big`, which no row of `few` matches, divides by zero. The sum of `h` overflows for the key 1.
Job sifting_job(const std::string& body) {
  std::string big = "k,t,d,h\n";
  for (int row = 0; row < 300; ++row) {
    const std::string key = row % 31 == 30 ? "" : std::to_string(row % 100);
    big += fmt::format("{},t{},{},{}\n", key, row % 50, row - 70, row % 100 == 1 ? INT64_MAX : 1);
  }
  std::string mid = "k,m\n";
  for (int row = 0; row < 60; ++row) mid += fmt::format("{},{}\n", row, row % 7);
  const std::string inputs =
      "input big { k: i64?, t: str, d: i64, h: i64 } input mid { k: i64, m: i32 } input few { k: i64?, u: str, w: i64 "
      "}\n";
  return {{"sieves.clv", inputs + body},
          {{"big.csv", big}, {"mid.csv", mid}, {"few.csv", "k,u,w\n3,t3,1\n0,t9,2\n,t4,3\n80,x,0\n3,t3,5\n500,y,6\n"}}};
}

Trial sifting_trial(std::size_t shards, std::uint64_t seed) {
  Trial trial = random_trial(shards, seed);
  trial.options.sieves_everywhere = true;
  trial.options.disabled = {"order-joins", "build-side", "push-groups", "push-filters"};
  return trial;
}

/// The first word or two of the title of each stage whose rows go to a sieve, but for the input `few`.
Places sifted_stages(const plan::Plan& plan) {
  const auto is_sieve = [](const plan::Stage& stage) { return std::holds_alternative<plan::Sieve>(stage.action); };
  Places places;
  for (const plan::Stage& stage : plan.stages) {
    if (!is_sieve(stage) || is_sieve(plan.stages[stage.inputs[0].stage])) continue;
    const std::string& title = plan.stages[stage.inputs[0].stage].title;
    places.push_back(title.starts_with("input") ? title : title.substr(0, title.find(' ')));
  }
  std::erase(places, "input few");
  return places;
}

/// Gives the reference's error.
std::string expect_same_outcome(const Job& job) {
  const Outcome reference = job.run_reference();
  for (const std::size_t shards : {1, 2, 5}) {
    EXPECT_EQ(job.difference(reference, job.run(sifting_trial(shards, shards))), "") << shards << " shards";
  }
  Recoveries recoveries;
  EXPECT_EQ(job.difference(reference, job.run_with_crashes(sifting_trial(2, 7), recoveries)), "");
  return reference.error;
}

void expect_sifted(const std::string& pipeline, const Places& places, const std::string& error = "") {
  SCOPED_TRACE(pipeline);
  const Job job = sifting_job("output o = " + pipeline);
  EXPECT_THAT(sifted_stages(job.plan(sifting_trial(1, 0))), testing::UnorderedElementsAreArray(places));
  const std::string met = expect_same_outcome(job);
  EXPECT_EQ(met.empty(), error.empty()) << met;
  EXPECT_THAT(met, testing::HasSubstr(error));
}

TEST(Sieves, GoDownToTheInputs) {
  expect_sifted("big | join few on k", {"input big"});
  expect_sifted("big | select { j = t, d } | sort d | within few on j == u", {"input big"});
  expect_sifted("mid | within few on m == k", {"input mid"});
  expect_sifted("big | join mid on k | within few on k", {"input big", "input mid"});
  expect_sifted("big | without mid on k | within few on k", {"input big", "input mid"});
  expect_sifted("big | select { k } | union (mid | select { k }) | distinct | within few on k",
                {"input big", "input mid"});
  expect_sifted("big | group by k { n = count(), f = first(d) } | within few on k", {"input big"});
  expect_sifted("big | number n by k | take 2 by k | within few on k", {"input big"});
}

TEST(Sieves, DropNoRowOfAKeptSide) {
  expect_sifted("few | without big on k", {"input big"});
  expect_sifted("few | join big on k else null", {"input big"});
  expect_sifted("few | lookup mid on k else null", {});
}

TEST(Sieves, StopWhereOtherKeysCount) {
  expect_sifted("big | number n | within few on k", {"number"});
  expect_sifted("big | group by t { k = min(k) } | within few on k", {"group"});
  expect_sifted("big | sort d desc | take 1 by k | within few on k", {"take"});
}

TEST(Sieves, HideNoFailure) {
  expect_sifted("big | set { q = 10 // d } | within few on k", {"compute"}, "zero");
  expect_sifted("big | group by k { s = sum(h) } | within few on k", {"compute"}, "overflow");
  expect_sifted("big | lookup mid on k | within few on k", {"lookup"}, "lookup");
  expect_sifted("mid | lookup (big | select { k, d }) on k else drop | where m == 9", {"input mid"}, "lookup");
}

/// The fourth row of `few` fails before the match, and so cuts the keys short. An earlier row fails after it.
TEST(Sieves, PassEveryRowWhenTheirKeysFail) {
  const std::string pipeline = "few | where 6 // w > 0 | without big on k | where 6 // (w - 3) > 0";
  expect_sifted(pipeline, {"input big"}, "few.csv:4");
  expect_sifted("few | where 6 // w > 0 | within (big | number n) on k | where 6 // (w - 1) > 0", {"filter", "number"},
                "few.csv:2");
}

/// Each sieve would hold back the input that the other's keys come from.
TEST(Sieves, DoNotWaitForEachOther) {
  const Job job = sifting_job("output a = big | within mid on k\noutput b = mid | within big on m == k");
  const plan::Plan plan = job.plan(sifting_trial(2, 0));
  const worker::Topology topology(plan);
  std::vector<bool> waits;
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    if (std::holds_alternative<plan::Sieve>(plan.stages[id].action)) waits.push_back(topology.sieve_waits(id));
  }
  EXPECT_THAT(waits, testing::AllOf(testing::Contains(true), testing::Contains(false)));
  EXPECT_EQ(expect_same_outcome(job), "");
}

TEST(Sieves, KeepRowsFromBeingExchanged) {
  const Job job =
      sifting_job("output o = range k in 0..30000 | group by k { n = count() } | within (range j in 0..20) on k == j");
  Trial trial{.options = {.shards = 3}};
  const Outcome sifted = job.run(trial);
  trial.options.disabled = {"sieve"};
  const Outcome whole = job.run(trial);
  EXPECT_EQ(sifted.outputs, whole.outputs);
  EXPECT_EQ(std::ranges::count(sifted.outputs.at("o"), '\n'), 21);
  EXPECT_LT(sifted.load.bytes * 3, whole.load.bytes);
}

TEST(Sieves, AreLeftOutWhereTheyWouldDropLittle) {
  for (const char* const pipeline : {"big | join few on k", "range k in 0..90000 | join (range k in 0..80000) on k"}) {
    EXPECT_EQ(sifted_stages(sifting_job(std::string("output o = ") + pipeline).plan({})), Places()) << pipeline;
  }
}

TEST(Sieves, AreMetByTheRandomPrograms) {
  std::size_t sifting = 0;
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    const ir::Graph graph =
        planner::optimise(planner::check({"random.clv", random_program(seed).text}), {.sieves_everywhere = true});
    sifting += std::ranges::count(graph.choices, "sieve", &ir::Choice::rule) != 0 ? 1 : 0;
  }
  EXPECT_GE(sifting, 3U);
}

}  // namespace
}  // namespace cleave::tests
