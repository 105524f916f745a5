// Carried streams that are held as tables: which are, and that their rounds give the reference's outcome.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

using testing::HasSubstr;

constexpr const char* edited = "only takes rows out and puts rows in";
constexpr const char* kept = ": `next` leaves a row as it is";
constexpr const char* kept_later = "after the first round";
constexpr const char* checked = "one round has left as it was";

struct TableCase {
  const char* name;
  const char* next;         ///< Of `c`, which has the columns `k`, `v` and `s`, as `news` does.
  const char* choice;       ///< A part of what the plan says of `c`.
  const char* reader = "";  ///< Gives an `n`, which is emitted.
  const char* error = "";   ///< With unique keys.
};

/// Unless `is_unique`, keys repeat and some are null. `news` names a few keys in each round, of which some are new.
Job table_job(const TableCase& one, bool is_unique) {
  std::string cells = "k,v,s\n";
  for (int row = 0; row < 40; ++row) {
    const std::string key = is_unique ? std::to_string(row) : row % 9 == 0 ? "" : std::to_string(row % 17);
    cells +=
        fmt::format("{},{},{}{}\n", key, row * 7 % 11 + 1, row % 2 == 0 ? "a text that is not inline " : "s", row % 3);
  }
  const std::string reader = one.reader;
  const std::string text = fmt::format(
      R"(input cells {{ k: i64{}, v: i64, s: str }}
         loop r in 0..7 with c = cells {{
           let news = range i in 0..5 | select {{ k = {}(i * 11 + r * 3) % 47, v = (i + r) % 9 + 1, s = "the text of round " + str(r) }}
           let offers = news | select {{ k, offer = v }}
           let offered = c | lookup offers on k else {{ offer = v }}
           {}
           next c = {}
         }}
         output c {})",
      is_unique ? "" : "?", is_unique ? "" : "if i == r then null else ",
      reader.empty() ? "" : "emit seen = " + reader + " | group { n = sum(n), rows = count() }", one.next,
      reader.empty() ? "" : "output seen");
  return {{"tables.clv", text}, {{"cells.csv", cells}}};
}

std::string choice_for_c(const plan::Plan& plan) {
  for (const ir::Choice& choice : plan.choices) {
    if (choice.rule == "incremental" && choice.what.starts_with("`c` is")) return choice.what + ": " + choice.why;
  }
  return {};
}

class Tables : public testing::TestWithParam<TableCase> {};

TEST_P(Tables, AreChosenAndGiveTheOutcomeOfTheReference) {
  for (const bool is_unique : {true, false}) {
    const Job job = table_job(GetParam(), is_unique);
    const Outcome reference = job.run_reference();
    if (is_unique) {
      EXPECT_THAT(choice_for_c(job.plan({})), HasSubstr(GetParam().choice));
      EXPECT_THAT(reference.error, HasSubstr(GetParam().error));
      EXPECT_EQ(reference.error.empty(), *GetParam().error == '\0') << reference.error;
    }
    EXPECT_EQ(job.difference(reference, job.run(random_trial(is_unique ? 1 : 3, 1))), "");
    Recoveries recoveries;
    EXPECT_EQ(job.difference(reference, job.run_with_crashes(random_trial(2, is_unique ? 5 : 6), recoveries)), "");
  }
}

constexpr const char* replaced = "c | without news on k | union news";

INSTANTIATE_TEST_SUITE_P(
    Change, Tables,
    testing::ValuesIn(std::vector<TableCase>{
        {"Replaced", replaced, edited, "offers | lookup c on k else { v = 0, s = \"\" } | select { n = v + len(s) }"},
        {"Renamed",
         "news | select { s, id = k, v } | union (c | select { v, id = k, s } | without offers on id == k) | select "
         "{ k = id, v, s }",
         edited,
         "offers | join (c | select { id = k, n = v, again = k }) on k == id else { n = 1, again = 0 } | set { n = n + "
         "(again ?? 0) }"},
        {"SeveralInARow", "c | union news | without (news | where v > 4) on k | union (news | where v > 6)", edited,
         "c | within offers on k | select { n = v }"},
        {"OnlyAdded", "c | union (news | without c on k)", edited, "c | join offers on k | select { n = v * offer }"},
        {"OnlyErased", "c | without news on k", edited, "c | lookup offers on k else drop | select { n = v - offer }"},
        {"ByTwoColumns", "c | without news on v, k | union news", "by v, k",
         "news | within c on v, k | select { n = v }"},
        {"ByText", "c | without (news | set { s = \"s\" + str(r) }) on s | union news", "by s"},
        {"ByFewerColumnsForAReader", "c | without news on k, v | union news", "by k,",
         "offers | join c on k | select { n = v }"},
        {"ReadBehindAFilter", replaced, edited, "offers | lookup (c | where v > 9) on k else drop | select { n = v }"},
        {"ReadWhole", replaced, "is held as a table", "c | select { n = v }"},
        {"Regrouped", "c | union news | group by k { v = min(v), s = min_by(s, v) }", kept_later},
        {"Summed", "news | union c | group by k { v = sum(v), s = max(s) }", kept_later,
         "offers | within c on k | select { n = offer }"},
        {"Distinct", "c | union news | distinct", kept_later},
        {"Counted", "c | union news | group by k { v = count(), s = max(s) }", checked},
        {"LeastOrItself", "c | lookup offers on k else { offer = v } | select { k, v = min(v, offer), s }", kept},
        {"Coalesced", "c | lookup offers on k else null | select { k, v = offer ?? v, s }", kept},
        {"TwoLookups",
         "c | lookup offers on k else { offer = 0 } | lookup (offers | select { k = bit_xor(k, 1), times = offer }) on "
         "k else { "
         "times = 1 } | select { k, v = (v + offer) * times, s }",
         kept},
        {"Flagged",
         "c | lookup (news | select { k, hit = true }) on k else { hit = false } | select { k, v = if hit then r else "
         "v, "
         "s }",
         kept},
        {"WithItsChangesRead", "offered | select { k, v = max(v, offer), s }", kept,
         "offered | where offer > v | select { n = offer }"},
        {"Decaying", "c | lookup offers on k else { offer = 1 } | select { k, v = (v + offer) // 2, s }", checked},
        {"Filtered", "c | without news on k | union news | where v != 3", checked},
        {"FailingLongAfterItsChange",
         "c | lookup offers on k else { offer = 0 } | select { k, v = v - 1 + 0 * (9 // (v + 3)), s }", checked, "",
         "division by zero"},
        {"RepeatedKeyThatNoRowAsksFor", "c | union (news | where r == 3)", edited,
         "offers | where k == 99 | lookup c on k | select { n = v }", "repeats the key"},
        {"ChangedByTheCounter", "c | lookup offers on k else { offer = r } | select { k, v = offer, s }",
         "not held as a table: `v` of every row depends on the round"},
        {"ProbedByAPinnedStream", replaced, "all of a pinned stream", "cells | without c on k | select { n = v }"},
        {"Rekeyed", "c | without news on k | set { k = k + 1 }", "no key that stays"},
        {"MadeAnew", "news", "makes its rows anew"},
    }),
    [](const testing::TestParamInfo<TableCase>& one) { return one.param.name; });

/// A loop in which `news` replaces rows of `c`, and a `group` takes them all.
Job summed_job(int rounds, const std::string& news) {
  return {{"summed.clv", fmt::format(R"(loop r in 0..{} with c = (range k in 0..4200 | set {{ v = k }}) {{
                                          let news = {}
                                          emit sums = c | group {{ n = sum(v) }}
                                          next c = c | without news on k | union news
                                        }}
                                        output sums)",
                                     rounds, news)},
          {}};
}

void expect_changes_for_tables(const Job& job, const char* reason) {
  const plan::Plan plan = job.plan({});
  EXPECT_THAT(choice_for_c(plan), HasSubstr(reason));
  EXPECT_TRUE(plan.loops.back().changes.has_value());
}

TEST(WideRounds, GetNoTableWhoseReaderWouldTakeMostRowsAsChanges) {
  for (const char* news : {"range k in 0..4200 | set { v = k + r }", "c | where v % 10 != 0 | set { v = v + 10 }"}) {
    expect_changes_for_tables(summed_job(45, news), "likely to change most of `c`");
    // So short a loop cannot go by changes.
    EXPECT_THAT(choice_for_c(summed_job(44, news).plan({})), HasSubstr(edited));
  }
  for (const char* news : {"range k in 0..9 | set { v = k + r }", "c | where v < 9 | set { v = v + 1 }"}) {
    EXPECT_THAT(choice_for_c(summed_job(45, news).plan({})), HasSubstr(edited));
  }
}

/// A search that reads all it has seen in every round, and counts what it finds in `c`.
Job search_job(int first_rows) {
  return {{"reach.clv", fmt::format(R"(let links = range src in 0..50 | set {{ dst = src + 1 }}
    loop r in 0..99 with seen = (range node in 0..1), c = (range k in 0..{} | set {{ n = 0 }}) {{
      let more = seen | join links on node == src | select {{ node = dst }} | distinct | without seen on node
      repeat if more
      next seen = seen | union more
      next c = c | union (more | select {{ k = node % 3, n = 1 }}) | group by k {{ n = sum(n) }}
    }}
    output o = c | sort k)",
                                    first_rows)},
          {}};
}

TEST(WideRounds, GetNoTableBesideAStreamThatIsReadWholeUnlessItIsFarLarger) {
  EXPECT_THAT(choice_for_c(search_job(10000).plan({})), HasSubstr(kept_later));
  const Job job = search_job(0);
  expect_changes_for_tables(job, "would still take all of `seen`");
  EXPECT_EQ(job.run(random_trial(2, 1)).outputs.at("o"), "k,n\n0,16\n1,17\n2,17\n");
}

TEST(TableKeys, KeepTheSignsOfTheirZeros) {
  const Job job({"zeros.clv", R"(input cells { k: f64, v: i64 }
    loop r in 0..3 with c = cells {
      let news = range v in r..r + 1 | set { k = if v == 1 then -0.0 else 2.5 }
      next c = c | without (news | where v == 2) on k | union news
    }
    output o = c | select { inverse = 1.0 / k, v } | sort v)"},
                {{"cells.csv", "k,v\n0.0,7\n-0.0,8\n2.5,9\n"}});
  EXPECT_THAT(choice_for_c(job.plan({})), HasSubstr("by k"));
  Recoveries recoveries;
  for (const Outcome& outcome : {job.run(random_trial(1, 1)), job.run_with_crashes(random_trial(2, 2), recoveries)}) {
    EXPECT_EQ(outcome.outputs.at("o"), "inverse,v\n-inf,1\n0.4,2\ninf,7\n-inf,8\n");
  }
}

}  // namespace
}  // namespace cleave::tests
