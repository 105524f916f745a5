#include <gmock/gmock.h>

#include <string>

#include "planner/frontend/language.hpp"
#include "planner/pipeline.hpp"
#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

/// The steps start on line 3. Empty if the job is accepted.
std::string live_refusal(const std::string& steps, const std::string& watermark = "ts - 1s") {
  planner::Options options;
  options.live_inputs = {"feed"};
  const std::string text = "input feed { k: i64, ts: time, other: time } watermark " + watermark +
                           " input file { k: i64, t: time }\noutput o = feed\n" + steps;
  try {
    planner::make_plan(frontend::check({"p.clv", text}), options);
  } catch (const ProgramError& error) {
    return error.what();
  }
  return "";
}

TEST(LostWatermarks, AreTracedToTheirLineAndTheCureWorks) {
  struct Case {
    const char* wrong;
    const char* hint;
    const char* cured;
  };
  for (const auto& [wrong, hint, cured] : {
           Case{"| where k > 0\n| set { ts = ts + k * 1s }\n| where k < 9\n| window ts every 1m { n = count() }",
                "line 4 lost the watermark on `ts`: it follows only",
                "| set { moved = ts + k * 1s } | window ts every 1m { n = count() }"},
           Case{"| set { a = ts + k * 1s }\n| set { b = truncate(a, 1m) }\n| group by k, b { n = count() }",
                "line 3 lost the watermark on `ts`",
                "| set { b = truncate(ts + 1s, 1m) } | group by k, b { n = count() }"},
           Case{"| join (feed | select { k }) on k\n| sort ts", "line 3 lost the watermark on `ts`: match on",
                "| join file on k | sort ts"},
           Case{"| window ts every 1m { m = max(ts) }\n| sort m", "line 3 lost the watermark on `ts`: an aggregate",
                "| window ts every 1m { m = max(ts) } | sort window_end, m"},
           Case{"| lookup (feed | select { at = ts }) on ts >= at\n| sort at",
                "line 3 lost the watermark on `at`: go by a column of the left",
                "| lookup (feed | select { at = ts }) on ts >= at | sort ts"},
           Case{"| join (feed | select { k, at = ts }) on k\n| sort at",
                "on `at`: match on a column that has one on both sides, or on an interval",
                "| join (feed | select { k, at = ts }) on k, ts in at..at + 1m | sort at"},
           Case{"| sort ts | scan with { began = ts } { began = began } until ts + 1s as closed\n| sort began",
                "so go by `ts` itself",
                "| sort ts | scan with { began = ts } { began = began } until ts + 1s as closed | sort ts"},
           Case{"| without (feed | select { ts, j = 7 }) on ts, k in j..j + 3",
                "two columns that each have a watermark",
                "| without (feed | select { k, at = ts }) on k, ts in at..at + 3s"},
           Case{"| sort ts desc", "sort first by a column that has a watermark, ascending", "| sort ts"},
           Case{"| group by k { n = count() }", "add a key that has a watermark", "| group by k, ts { n = count() }"},
       }) {
    EXPECT_THAT(live_refusal(wrong), testing::HasSubstr(hint));
    EXPECT_EQ(live_refusal(cured), "");
  }
}

TEST(LostWatermarks, AnInputThatLacksOneIsNamed) {
  EXPECT_THAT(live_refusal("| sort other"), testing::HasSubstr("`feed` a watermark on `other` in place of `ts`"));
  EXPECT_THAT(live_refusal("| set { n = k + 1 } | sort n"), testing::HasSubstr("as in `watermark k - 0`"));
  EXPECT_EQ(live_refusal("| set { n = k + 1 } | sort n", "k - 0"), "");
  EXPECT_THAT(live_refusal("| select { t = ts } | union (file | drop k) | sort t"),
              testing::HasSubstr("give the input `file` a watermark on `t`,"));
}

TEST(LostWatermarks, AMatchOnIntegersAsksForOneOnThem) {
  for (const std::string steps :
       {"| lookup (feed | select { j = k }) on k >= j", "| without (feed | select { j = k }) on k in j..j + 3",
        "| join (feed | select { j = k }) on k in j..j + 3 else null"}) {
    EXPECT_THAT(live_refusal(steps), testing::HasSubstr("as in `watermark k - 0`"));
    EXPECT_EQ(live_refusal(steps, "k - 0"), "");
  }
}

TEST(IntegerWatermarks, LastThroughTheHintedConversionOfSeconds) {
  EXPECT_EQ(live_refusal("| set { t = time(i64(k) * 1000000) } | window t every 1m { n = count() }", "k - 0"), "");
}

TEST(Watermarks, ReachATimeThatIsAKeyToo) {
  for (const std::string steps :
       {"window t every 10s by t { n = count() } | sort window_end",
        "window t every 10s since 20s by t { n = count() }",
        "sort t | scan by t with { n = 0 } { n = n + 1 } until t + 1s as over | where over | select { n, t }",
        "sort t | rolling t size 5s by t { n = count() } | where n == 2"}) {
    const Job job({"p.clv", "input e { t: time } watermark t - 0s output o = e | " + steps + " | select { n }"},
                  {{"e.csv?time=unix&live=yes", "t\n1\n1\n100\n"}});
    for (const std::size_t shards : {1, 2}) {
      std::map<std::string, std::string> unclosed;
      EXPECT_EQ(job.difference(job.run_reference(), job.run_in_pieces(random_trial(shards, 1), unclosed)), "") << steps;
      EXPECT_EQ(unclosed["o"], "n\n2\n") << steps;
    }
  }
}

TEST(IntegerWatermarks, ALateRowIsReportedInIntegers) {
  for (const std::string type : {"i32", "i64"}) {
    const Job job({"p.clv", "input t { seq: " + type + " } watermark seq - 2 output o = t | sort seq"},
                  {{"t.csv", "seq\n-3\n7\n5\n4\n"}});
    const Outcome reference = job.run_reference();
    EXPECT_THAT(reference.error, testing::HasSubstr("is 4, and the watermark, with its allowance of 2, has reached 5"));
    EXPECT_EQ(job.difference(reference, job.run(random_trial(2, 1, job.locations()))), "");
  }
}

}  // namespace
}  // namespace cleave::tests
