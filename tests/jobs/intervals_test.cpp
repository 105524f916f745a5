#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "planner/frontend/language.hpp"
#include "planner/pipeline.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

constexpr const char* asks_and_offers = R"(
  input events { id: i64, key: i64?, ts: time, note: str } watermark ts - 20s
  let asks = events | where id % 2 == 0
  let offers = events | where id % 2 == 1 | select { key, offered = ts, offer = id, terms = note }
)";

/// Two events a second, out of order. Their notes are long, so that a live match soon has rows worth dropping.
Job interval_job(const std::string& outputs, const std::string& options, int events, std::size_t note_bytes) {
  Random random(1);
  std::string text = "id,key,ts,note\n";
  for (int id = 0; id < events; ++id) {
    const std::string key = random.one_in(20) ? "" : fmt::to_string(random.below(6));
    text += fmt::format("{},{},{},{:x>{}}\n", id, key, 1000 + id / 2 - random.between(0, 19), id, note_bytes);
  }
  return {{"p.clv", asks_and_offers + outputs}, {{"events.csv?time=unix" + options, text}}};
}

TEST(IntervalMatches, GiveWhatAFilterOfAllPairsDoes) {
  const Outcome outcome = interval_job(R"(
    let pairs = asks | join offers on key | where offered - 2s <= ts and ts < offered + 3s
    output joined = asks | join offers on key, ts in offered - 2s..offered + 3s
    output filtered = pairs
    output alone = asks | without offers on key, ts in offered - 2s..offered + 3s
    output unpaired = asks | without pairs on id)",
                                       "", 300, 1)
                              .run_reference();
  ASSERT_EQ(outcome.error, "");
  EXPECT_GT(outcome.outputs.at("joined").size(), 1000);
  EXPECT_EQ(outcome.outputs.at("joined"), outcome.outputs.at("filtered"));
  EXPECT_GT(outcome.outputs.at("alone").size(), 1000);
  EXPECT_EQ(outcome.outputs.at("alone"), outcome.outputs.at("unpaired"));
}

constexpr const char* every_interval_form = R"(
  output pairs = asks | join offers on key, ts in offered - 2s..offered + 3s | select { id, offer, same = note < terms }
  output both = asks | join offers on key, ts in offered..offered + 4s full | select { id, offer }
  output alone = asks | without offers on key, ts in offered - 5s..offered | select { id }
  output met = asks | sort ts | within (offers | drop key) on ts in offered + 30s..offered + 31s | select { id }
  output counts = asks | join offers on key, ts in offered + 1s..offered + 9s
    | window offered every 10s { n = count(), least = min(note), most = max(terms) }
    | select { window_start, n, same = least < most })";

void expect_the_reference(const Job& job, std::uint64_t seed, bool spills) {
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  for (const std::size_t shards : {1, 3}) {
    Trial trial = random_trial(shards, seed + shards);
    trial.sizes_known = false;
    trial.blind_hosts = 0;
    if (spills) trial.credit.state_bytes = 8192;
    Recoveries recoveries;
    EXPECT_EQ(job.difference(reference, job.run(trial)), "") << describe(trial);
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << describe(trial);
  }
}

TEST(IntervalMatches, SpillFromFiles) {
  expect_the_reference(interval_job(every_interval_form, "", 240, 20), 10, true);
}

TEST(IntervalMatches, DropOnlyWhatNothingCanMatchWhenLive) {
  expect_the_reference(interval_job(every_interval_form, "&live=yes", 1200, 1500), 20, false);
}

TEST(IntervalMatches, KeepTheirIndexThroughTheRoundsOfALoop) {
  const Job job({"p.clv", R"(
    let steps = range step in 0..40 | set { to = step + 2 }
    loop round in 0..5 with forth = (range place in 0..1), back = (range place in 0..1) {
      next forth = forth | join steps on place in step..step + 2 | select { place = to } | distinct
      next back = steps | join back on step in place..place + 2
        | select { place = to } | distinct | without steps on place in step + 13..step + 14
    }
    output reached = forth | group { low = min(place), high = max(place) }
    output rest = back)"},
                {});
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  EXPECT_EQ(reference.outputs.at("reached"), "low,high\n6,10\n");
  EXPECT_EQ(reference.outputs.at("rest"), "place\n10\n11\n12\n");
  expect_the_reference(job, 30, false);
}

std::string live_verdict(const std::string& pipeline) {
  planner::Options options;
  options.live_inputs = {"events"};
  try {
    planner::make_plan(frontend::check({"p.clv", asks_and_offers + ("output o = " + pipeline)}), options);
  } catch (const ProgramError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(IntervalMatches, RunLiveWhereBothTimesHaveAWatermark) {
  const std::string match = " offers on key, ts in offered..offered + 1s";
  for (const std::string& pipeline :
       {"asks | join" + match + " | window ts every 1m { n = count() }",
        "asks | join" + match + " | window offered every 1m { n = count() }",
        "asks | join" + match + " else null | sort ts", "asks | join" + match + " full",
        "asks | without" + match + " | sort ts", "asks | within" + match + " | sort ts"}) {
    EXPECT_EQ(live_verdict(pipeline), "accepted") << pipeline;
  }
  EXPECT_THAT(live_verdict("asks | without offers on key, id in offer..offer + 1"),
              testing::HasSubstr("`without` would wait"));
  EXPECT_THAT(live_verdict("asks | join offers on key, id in offer..offer + 1 else null"),
              testing::HasSubstr("`join` would wait"));
}

}  // namespace
}  // namespace cleave::tests
