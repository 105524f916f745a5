// Hot keys, few keys, and windows without keys.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

constexpr const char* skewed_inputs = R"(
input rows { id: i64, k: i64?, name: str, ts: time } watermark ts - 5s
input users { user: i64, tier: i64, label: str }
)";

/// The hot key is 7, then null, and at last 99, which no user has.
std::vector<InputFile> skewed_files(std::uint64_t seed) {
  constexpr int count = 600;
  Random random(seed);
  std::string rows = "id,k,name,ts\n";
  for (int row = 0; row < count; ++row) {
    const std::string hot = row < 400 ? "7" : row < 500 ? "" : "99";
    const std::string key = random.one_in(8) ? std::to_string(random.below(40)) : hot;
    rows += fmt::format("{},{},{:x>200},{}\n", row, key, key, row - 300 - random.between(0, 4));
  }
  std::string users = "user,tier,label\n";
  for (int user = 0; user < 40; ++user) users += fmt::format("{},{},{:x>200}\n", user, user % 3, user);
  return {{"rows.csv?time=unix", rows}, {"users.csv", users}};
}

struct SkewCase {
  const char* name;
  const char* pipeline;
  bool fails = false;
};

Job skewed_job(const std::string& pipeline, std::uint64_t seed) {
  std::vector<InputFile> files = skewed_files(seed);
  if (pipeline.find("users") == std::string::npos) files.pop_back();
  return {{"skew.clv", skewed_inputs + ("output o = " + pipeline)}, files};
}

const SkewCase skew_cases[] = {
    {"join", "rows | join users on k == user"},
    {"join_with_many_matches", "rows | join (users | explode j in 0..user % 4) on k == user | drop name, label"},
    {"left_join", "rows | join users on k == user else null"},
    {"full_join", "rows | join users on k == user full"},
    {"join_on_texts", "rows | join users on name == label, k == user"},
    {"join_with_itself", "rows | join (rows | take 2 by k | select { k, first = id }) on k"},
    {"lookup", "rows | lookup users on k == user else null | number n"},
    {"lookup_that_drops", "rows | lookup users on k == user else drop | window ts every 9s by tier { n = count() }"},
    {"lookup_that_fails", "rows | lookup users on k == user", true},
    {"lookup_that_fails_between", "rows | lookup (users | where user == 7) on (if id == 300 then 8 else 7) == user",
     true},
    {"failure_after_lookup", "rows | lookup users on k == user else drop | where 1 // (id % 90 - 80) < 9", true},
    {"lookup_and_take", "rows | lookup users on k == user else drop | take 200"},
    {"within", "rows | within users on k == user"},
    {"without", "rows | without users on k == user"},
    {"hot_right_side", "users | without rows on user == k"},
    {"windows", "rows | window ts every 7s { n = count(), last = last(id) } | number place"},
    {"windows_with_gaps", "rows | window ts every 7s size 3s { total = sum(id) }"},
    {"overlapping_windows", "rows | window ts every 2s size 41s { n = count(), middle = median(id) }"},
    {"sliding_values", "rows | window ts every 1s size 35s { n = count(), keys = count_distinct(k) }"},
    {"few_keys", "rows | set { a = id % 5, b = id % 2 == 0 } | number n by a, b | select { id, n }"},
};

class Skewed : public testing::TestWithParam<SkewCase> {};

TEST_P(Skewed, MatchesTheReferenceWithAndWithoutCrashes) {
  Recoveries recoveries;
  for (const std::uint64_t seed : test_seeds(3)) {
    const Job job = skewed_job(GetParam().pipeline, seed);
    const Outcome reference = job.run_reference();
    ASSERT_EQ(!reference.error.empty(), GetParam().fails) << reference.error;
    Trial trial = random_trial(seed * 2 % 7 + 2, seed);
    trial.sizes_known = false;
    trial.batch_rows = seed % 7 + 12;
    SCOPED_TRACE(describe(trial));
    EXPECT_EQ(job.difference(reference, job.run(trial)), "");
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << "with crashes";
  }
  EXPECT_GT(recoveries.crashes, 0);
}

INSTANTIATE_TEST_SUITE_P(Jobs, Skewed, testing::ValuesIn(skew_cases), CaseName());

TEST(Spilled, AJoinThatSpillsInItsSleepTakesItsLeftRows) {
  constexpr std::uint64_t seed = 7015;
  const Job job = skewed_job("rows | join (rows | take 2 by k | select { k, first = id }) on k", seed);
  Trial trial = random_trial(4, seed);
  trial.sizes_known = false;
  trial.batch_rows = 13;
  trial.credit.state_bytes = 1024;
  Recoveries recoveries;
  EXPECT_EQ(job.difference(job.run_reference(), job.run_with_crashes(trial, recoveries)), "");
}

TEST(HotKeys, StayWhereTheyAre) {
  for (const char* const step :
       {"rows | join users on k == user", "rows | lookup users on k == user else drop",
        "rows | without users on k == user", "users | within rows on label == name | rename { name = label }"}) {
    const Job job = skewed_job(step + std::string(" | group { last = max(name) }"), 1);
    Trial trial{.options = {.shards = 4, .disabled = {"sieve", "combine", "push-groups"}},
                .sizes_known = false,
                .batch_rows = 16};
    const std::size_t split = job.run(trial).load.bytes;
    trial.options.disabled.insert("spread-keys");
    EXPECT_LT(split, job.run(trial).load.bytes * 3 / 4) << step;
  }
}

std::vector<plan::Exchange> exchanges_of(const std::string& pipeline) {
  std::vector<plan::Exchange> exchanges;
  for (const plan::Stage& stage :
       skewed_job(pipeline, 1).plan({.options = {.shards = 4}, .sizes_known = false}).stages) {
    const auto* const exchange = std::get_if<plan::Exchange>(&stage.action);
    if (exchange != nullptr && !exchange->orders) exchanges.push_back(*exchange);
  }
  return exchanges;
}

TEST(HotKeys, CostNoExchangeUnlessASampleShowsOne) {
  const std::vector<plan::Exchange> exchanges = exchanges_of("rows | lookup users on k == user | number n by k");
  EXPECT_EQ(exchanges.size(), 2);
  EXPECT_TRUE(std::ranges::none_of(exchanges, &plan::Exchange::splits_hot_keys));
}

TEST(Keys, AreNarrowedOnlyToManyValues) {
  const auto first_key = [](const char* columns) {
    return exchanges_of(fmt::format("rows | set {{ {} }} | number m by a, id | number n by a", columns))[0].key.size();
  };
  EXPECT_EQ(first_key("a = id % 4"), 2);
  EXPECT_EQ(first_key("a = id % 4000"), 1);
  EXPECT_EQ(first_key("a = name"), 1);
  EXPECT_EQ(first_key("a = name, tile = [id + j for j in 0..500]"), 2);
}

}  // namespace
}  // namespace cleave::tests
