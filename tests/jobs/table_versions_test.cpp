// Tables that a round reads in several versions, that inner loops take over, and whose changes alone are read.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <variant>

#include "tests/jobs/job.hpp"
#include "tests/jobs/random_versions.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

struct VersionCase {
  const char* name;
  const char* body;  ///< Of the loop of `t`, which carries `c`, may read `news` and `asks`, and emits `seen`.
  std::size_t replays = 0;
  std::size_t mirrors = 0;
  const char* error = "";
};

std::ostream& operator<<(std::ostream& out, const VersionCase& one) { return out << one.name; }

Job version_job(const VersionCase& one, int most_rounds = 99) {
  std::string cells = "k,v,s\n";
  std::string events = "at,k,v\n";
  for (int row = 0; row < 60; ++row) {
    cells += fmt::format("{},{},a name too long to lie inline {}\n", row, row * 7 % 23 + 1, row % 4);
    events += fmt::format("{},{},{}\n", row % 6, row * row % 67, row % 11 + 1);
  }
  return {{"versions.clv", fmt::format(R"(
    cluster crew[2]
    input cells {{ k: i64, v: i64, s: str }}
    input events {{ at: i64, k: i64, v: i64 }}
    let names = range v in 0..30 | set {{ kind = v % 3 }}
    loop t in 0..{} with c = cells {{
      repeat if events | where at > t
      let news = events | where at == t | group by k {{ v = max(v) }} | set {{ s = "new" }}
      let asks = events | where at % 3 == t % 3 | select {{ k }}
      {}
    }}
    output seen
    output c)",
                                       most_rounds, one.body)},
          {{"cells.csv", cells}, {"events.csv", events}}};
}

template <class Action>
std::size_t count_actions(const plan::Plan& plan) {
  return static_cast<std::size_t>(std::ranges::count_if(
      plan.stages, [](const plan::Stage& stage) { return std::holds_alternative<Action>(stage.action); }));
}

/// The place and the cause. Of an unordered row, an error shows only the columns that the plan still has.
std::string fault_of(const Outcome& outcome) { return outcome.error.substr(0, outcome.error.find(", in the row")); }

class TableVersions : public testing::TestWithParam<VersionCase> {};

TEST_P(TableVersions, AreOneTableAndGiveTheRowsOfTheReference) {
  const VersionCase& one = GetParam();
  const Job job = version_job(one);
  const plan::Plan plan = job.plan(random_trial(3, 1));
  EXPECT_EQ(count_actions<plan::Hold>(plan), 1);
  EXPECT_EQ(count_actions<plan::TableRows>(plan), one.replays);
  EXPECT_EQ(count_actions<plan::TableMirror>(plan), one.mirrors);

  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error.empty(), std::string(one.error).empty()) << reference.error;
  EXPECT_THAT(reference.error, testing::HasSubstr(one.error));
  for (const std::size_t shards : {1, 3}) {
    const Trial trial = random_trial(shards, shards, job.locations());
    Recoveries recoveries;
    const Outcome outcome = shards == 1 ? job.run(trial) : job.run_with_crashes(trial, recoveries);
    EXPECT_EQ(job.difference(reference, outcome), "") << describe(trial);
    EXPECT_THAT(outcome.error, testing::Not(testing::HasSubstr("weight")));
    EXPECT_EQ(fault_of(outcome), fault_of(reference)) << describe(trial);
  }
}

const VersionCase version_cases[] = {
    {"read_after_an_insertion", R"(
      let all = c | union news
      emit seen = asks | join all on k
      next c = all)"},
    {"read_between_two_edits", R"(
      let before = asks | lookup c on k else drop | distinct | where v % 2 == 0
      let middle = c | without news on k | union news
      emit seen = asks | lookup (middle | select { k, v }) on k else { v = 0 }
      next c = middle | without before on k)"},
    {"old_rows_read_after_the_new", R"(
      let all = c | without news on k | union news
      emit seen = asks | lookup all on k else drop | lookup (c | select { k, old = v }) on k else null
      next c = all)",
     0, 1},
    {"old_rows_with_repeated_keys", R"(
      let all = c | without (news | where v % 4 == 0) on k | union news | union news
      emit seen = asks | within all on k | join c on k
      next c = all)",
     0, 1},
    {"old_rows_grouped_after_the_new", R"(
      let all = c | without news on k | union news
      emit seen = asks | lookup all on k else drop | lookup (c | group { total = sum(v) })
      next c = all)"},
    {"read_after_a_regrouping", R"(
      let all = c | union news | group by k { v = sum(v), s = max(s) }
      emit seen = asks | lookup all on k else null
      next c = all)"},
    {"read_between_two_regroupings", R"(
      let half = c | union news | union news | group by k { v = sum(v), s = max(s) }
      let more = asks | lookup half on k else drop | set { k = k + 30, v = v % 5 }
      emit seen = more
      next c = half | union more | group by k { v = max(v), s = min(s) })"},
    {"filtered_and_emitted", R"(
      emit seen = c | where v > 20
      next c = c | without news on k | union news)"},
    {"filtered_by_an_outer_counter", R"(
      loop r in 0..2 with d = c {
        emit found = d | where v == t + 3
        next d = d | without (news | where v % 2 == r) on k
      }
      emit seen = found
      next c = d)",
     1},
    {"read_from_an_inner_loop", R"(
      let all = c | union news
      loop r in 0..3 with at = asks {
        next at = at | join (all | where v > 2) on k | select { k = (k + v) % 60 } | distinct
      }
      emit seen = at
      next c = all | without at on k)"},
    {"taken_over", R"(
      loop r in 0..t % 4 with d = c, front = news {
        let better = front | lookup (d | select { k, old = v }) on k else drop | select { k = old, v = (v + old) % 29, s }
          | group by k { v = min(v), s = min(s) }
        next front = better
        next d = d | without better on k | union better
      }
      emit seen = d | group { n = count_if(v > k), low = min(v) }
      next c = d)"},
    {"taken_over_and_old_rows_read_inside", R"(
      loop r in 0..3 with d = c {
        let better = news | lookup (c | select { k, old = v }) on k else drop | select { k, v = (old + r) % 29, s }
        next d = d | without better on k | union better
      }
      emit seen = asks | lookup d on k else drop | lookup (c | select { k, old = v }) on k
      next c = d)",
     0, 1},
    {"taken_over_twice_and_regrouped", R"(
      loop r in 0..2 with d = (c | union news) {
        loop q in 0..t % 3 with e = d {
          next e = e | union (news | set { k = k + q + r }) | group by k { v = max(v), s = min(s) }
        }
        next d = e
      }
      emit seen = asks | join d on k
      next c = d)"},
    {"reduced_in_many_ways", R"(
      let all = c | without news on k | union news
      emit seen = all | where v > 20 | select { k, v }
        | union (c | group by s { v = max(v), n = count() } | where n > 3 | select { k = n, v })
        | union (all | lookup names on v | send crew[kind % 2] | group by k = kind { v = sum(v * 2) } | send main)
        | union (all | select { k = v, v } | distinct | group { k = count(), v = sum(v) })
      next c = all)"},
    {"only_added_to", R"(
      emit seen = c | group by s { total = sum(v) }
      next c = c | union news)"},
    {"replayed_for_the_counter", R"(
      let all = c | without news on k | union news
      emit seen = all | where v == t
      next c = all)",
     1},
    {"a_row_of_neither_round_cannot_fail", R"(
      loop r in 0..2 with d = c {
        let better = news | set { v = r }
        next d = d | without better on k | union better
      }
      emit seen = d | group { total = sum(60 // v) }
      next c = d)"},
    {"a_changed_row_fails", R"(
      let all = c | without news on k | union (news | where k == 1 or t < 1 | set { v = 1 - t })
      emit seen = all | group { total = sum(60 // v) }
      next c = all)",
     0, 0, "division by zero"},
    {"a_changed_row_has_no_match", R"(
      let all = c | without news on k | union (news | where k == 1 | set { v = 40 })
      emit seen = all | select { v } | lookup names on v | group by kind { n = count() }
      next c = all)",
     0, 0, "v = 40"},
    {"a_key_repeats_in_mid_round", R"(
      let all = c | union (news | where k == 1)
      emit seen = asks | lookup all on k else drop
      next c = all | without news on k)",
     0, 0, "k = 1"},
};

INSTANTIATE_TEST_SUITE_P(Case, TableVersions, testing::ValuesIn(version_cases), testing::PrintToStringParamName());

TEST(TableChanges, AreNotReadInAShortLoop) {
  const VersionCase one{"", "emit seen = c | group { total = sum(v) }\nnext c = c | without news on k"};
  EXPECT_EQ(count_actions<plan::TableChanges>(version_job(one, 24).plan(random_trial(2, 1))), 0);
  EXPECT_EQ(count_actions<plan::TableChanges>(version_job(one, 25).plan(random_trial(2, 1))), 1);
}

/// Rounds 2, 3 and 27 replace every row, and the others a few. So the readers turn to changes, away, back and away
/// again.
TEST(TableChanges, GiveWayToReplaysWhileMostRowsChange) {
  const Job job({"dense.clv", R"(
    cluster crew[2]
    let names = range v in 0..30 | set { kind = v % 3 }
    let ticks = range at in 0..30 | set { rows = if at in (2, 3, 27) then 300 else 2 }
    loop t over ticks by at every 1 with c = (range k in 0..300 | set { v = k % 30 }) {
      let news = ticks | explode k in 0..rows | select { k, v = (k * k + t) % 30 }
      emit seen = c | where v == 29 | select { k, v }
        | union (c | lookup names on v | send crew[kind % 2] | group by k = kind { v = max(k * v) } | send main)
        | union (c | select { v } | distinct | group { k = count(), v = sum(v) } | where 60 // k > 0)
      next c = c | without news on k | union news
    }
    output seen)"},
                {});
  ASSERT_NE(count_actions<plan::TableChanges>(job.plan(random_trial(2, 1))), 0);
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  for (const std::size_t shards : {1, 2, 3}) {
    const Trial trial = random_trial(shards, shards, job.locations());
    Recoveries recoveries;
    const Outcome outcome = shards != 3 ? job.run(trial) : job.run_with_crashes(trial, recoveries);
    EXPECT_EQ(job.difference(reference, outcome), "") << describe(trial);
  }
}

class Versions : public testing::TestWithParam<std::uint64_t> {};

TEST_P(Versions, MatchTheReference) {
  const std::uint64_t seed = GetParam();
  const RandomProgram program = random_versions(seed);
  const Job job({"random.clv", program.text}, program.inputs);
  const Outcome reference = job.run_reference();
  const Trial trial = random_trial(1 + seed % 3, seed, job.locations());
  Recoveries recoveries;
  const Outcome outcome = seed % 2 == 0 ? job.run(trial) : job.run_with_crashes(trial, recoveries);
  EXPECT_EQ(job.difference(reference, outcome), "")
      << describe(trial) << program.text << keep_failure("cleave-versions", seed, program.text, program.inputs);
}

INSTANTIATE_TEST_SUITE_P(Seed, Versions, testing::ValuesIn(test_seeds(2)), testing::PrintToStringParamName());

TEST(VersionGenerator, ManyProgramsUseEachWayToReadATable) {
  constexpr std::size_t programs = 40;
  std::size_t commits = 0;
  std::size_t mirrors = 0;
  std::size_t changes = 0;
  for (std::uint64_t seed = 1; seed <= programs; ++seed) {
    const RandomProgram program = random_versions(seed);
    const plan::Plan plan = Job({"random.clv", program.text}, program.inputs).plan(random_trial(2, seed));
    commits += count_actions<plan::TableCommit>(plan) != 0 ? 1 : 0;
    mirrors += count_actions<plan::TableMirror>(plan) != 0 ? 1 : 0;
    changes += count_actions<plan::TableChanges>(plan) != 0 ? 1 : 0;
  }
  EXPECT_GT(commits, programs / 3);
  EXPECT_GT(mirrors, programs / 20);
  EXPECT_GT(changes, programs / 3);
}

}  // namespace
}  // namespace cleave::tests
