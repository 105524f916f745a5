#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "tests/api/support.hpp"

namespace cleave {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* texts = "input texts { text: str }\noutput same = texts";
/// Rows of 4 KB, far more than every buffer between `push` and the callback holds.
constexpr int flood = 100'000;

TEST(Library, ValuesComeBackToTheBit) {
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  using Grid = std::vector<std::vector<float>>;
  Rows rows{
      {true, INT32_MIN, least, -0.0F, -0.0, "", Time(Duration(least)), Duration(least), nullptr},
      {false, INT32_MAX, most, INFINITY, -HUGE_VAL, nullptr, Time(Duration(most)), Duration(most), nullptr},
      {true, 0, 0, 1e-45F, 5e-324, std::string("\"é\"\\\n\r\0 ", 9), Time(), -1us, Grid{{0.1F, INFINITY}, {3, 4}}},
      {true, 0, 0, 3e38F, 1e300, std::string(200'000, 'x'), Time(-1s), 90s, nullptr},
      {true, 0, 0, 1e10F, 1e19, "null", Time(1us), 0s, nullptr},
  };
  std::mt19937_64 random(1);
  while (rows.size() < 3000) {
    const auto bits = static_cast<std::int64_t>(random());
    const auto narrow = std::bit_cast<float>(static_cast<std::int32_t>(bits));
    const auto wide = std::bit_cast<double>(bits);
    if (std::isnan(narrow) || std::isnan(wide)) continue;
    rows.push_back({false, bits >> 32, bits, narrow, wide, " ", Time(Duration(bits)), Duration(bits), nullptr});
  }
  Tables tables;
  Job job = start(
      "input all { a: bool, b: i32, c: i64, d: f32, e: f64, f: str?, g: time, h: duration, i: f32[2, 2]? }\n"
      "output same = all",
      tables, {.shards = 3});
  for (const auto& row : rows) job.push("all", Row(row));
  job.push("all", {true, 0, 0, NAN, NAN, "", Time(), 0s, nullptr});
  job.finish();
  Rows& same = tables["same"];
  ASSERT_EQ(same.size(), rows.size() + 1);
  EXPECT_TRUE(std::isnan(same.back()[3].as_float()) && std::isnan(same.back()[4].as_float()));
  EXPECT_TRUE(std::signbit(same[0][3].as_float()) && std::signbit(same[0][4].as_float()));
  for (std::size_t row = 0; row < rows.size(); ++row) ASSERT_TRUE(same[row] == rows[row]) << row;
}

TEST(Library, ADecimalIsRescaledButNeverRounded) {
  Tables tables;
  Job job = start("input all { x: decimal(2) }\noutput same = all", tables);
  for (const Value& value : std::vector<Value>{Decimal{15, 1}, Decimal{-1250, 3}, 7})
    job.push("all", Row({value}, {"x"}));
  for (const Value& value : std::vector<Value>{Decimal{1, 3}, INT64_MAX, 0.5}) {
    EXPECT_THROW(job.push("all", Row({value}, {"x"})), BadRow);
  }
  job.finish();
  std::vector<Decimal> found;
  for (const std::vector<Value>& row : tables["same"]) found.push_back(row[0].as_decimal());
  EXPECT_TRUE(found == (std::vector<Decimal>{{150, 2}, {-125, 2}, {700, 2}}));
}

TEST(Library, ANanKeepsItsSign) {
  Tables tables;
  Job job = start("input all { a: f32, b: f64, c: f64[1] }\noutput same = all", tables, {.shards = 2});
  for (const float nan : {-NAN, NAN}) job.push("all", {nan, nan, std::vector{nan}});
  job.finish();
  ASSERT_EQ(tables["same"].size(), 2U);
  for (std::size_t row = 0; row < 2; ++row) {
    const std::vector<Value>& values = tables["same"][row];
    for (const Value& value : {values[0], values[1], values[2].as_array()[0]}) {
      EXPECT_TRUE(std::isnan(value.as_float()));
      EXPECT_EQ(std::signbit(value.as_float()), row == 0);
    }
  }
}

TEST(Library, AnInputThatIsNoLongerNeededDoesNotHoldBackAnother) {
  Tables tables;
  Job job = start("input a { text: str }\ninput b { n: i64 }\noutput first = a | take 1\noutput same = b", tables);
  for (int row = 0; row < 5000; ++row) job.push("a", {std::string(4000, 'x')});
  job.push("b", {7});
  job.finish();
  EXPECT_EQ(tables["first"].size(), 1U);
  EXPECT_TRUE(tables["same"] == Rows{{7}});
}

TEST(Library, AWrongRowIsRefusedAndTheJobGoesOn) {
  Tables tables;
  Job job = start("input t { s: str, n: i32, x: f32[2] }\ninput idle { n: i64 }\noutput same = t", tables);
  const std::vector pair{1, 2};
  const std::vector<std::pair<Row, std::string>> cases{
      {{"a", 1}, "the row has 2 values; give one for each of `s`, `n`, `x`"},
      {{1, 1, pair}, "field `s` is of type str, and got an integer in place of text"},
      {{nullptr, 1, pair}, "field `s` is of type str, and got null in place of text"},
      {{"\xff", 1, pair}, "field `s` is of type str, and \"\\xff\" is not UTF-8"},
      {{"a", 1.0, pair}, "field `n` is of type i32, and got a float in place of an integer"},
      {{"a", 1L << 31, pair}, "field `n` is of type i32, and 2147483648 is out of its range"},
      {{"a", 1, std::vector{1}}, "field `x` is of type f32[2], and got an array of length 1 in place of 2"},
      {{"a", 1, std::vector{0.1, 1.0}}, "field `x` is of type f32[2], and cannot hold 0.1 exactly; cast it to float"},
      {{{"s", "a"}, {"m", 1}, {"x", pair}}, "field `n` is missing; the row has `s`, `m`, `x`"},
  };
  for (const auto& wrong : cases) {
    EXPECT_EQ(message_of<BadRow>([&] { job.push("t", wrong.first); }), "t: error: " + wrong.second);
  }
  EXPECT_EQ(message_of<BadCall>([&] { job.push("u", {1}); }),
            "error: the program has no input named `u`, only `idle`, `t`");
  job.push("idle", {1});
  job.push("t", {{"x", pair}, {"n", 7}, {"s", "a"}});
  job.finish();
  EXPECT_TRUE((tables["same"] == Rows{{"a", 7, std::vector{1.0, 2.0}}}));
  EXPECT_THAT(message_of<BadCall>([&] { job.push("t", {"a", 1, pair}); }), HasSubstr("the input `t` has ended"));
}

TEST(Library, MistakesHaveTheirTypes) {
  Tables tables;
  EXPECT_THAT(message_of<BadProgram>([] { Program::from_text("output x = y"); }), HasSubstr("<program>:1:12: error:"));
  EXPECT_THAT(message_of<BadProgram>([] { Program::from_file("/absent.clv"); }), HasSubstr("cannot read the program"));
  EXPECT_THAT(message_of<BadProgram>([] { Program::from_text(numbers, {{"N", "1"}}); }), HasSubstr("no param named"));
  EXPECT_EQ(message_of<BadCall>([&] { start(numbers, tables, {.shards = 0}); }),
            "error: a job takes 1 to 1024 shards, not 0");
  EXPECT_EQ(message_of<BadCall>([] { std::ignore = Value(1).as_text(); }), "error: this value is an integer, not text");
  EXPECT_EQ(message_of<BadCall>([] { Row{{"a", 1}}["b"]; }), "error: the row has no field named `b`, only `a`");
  EXPECT_THAT(message_of<RunFailure>([&] { start(numbers, tables, {.worker_binary = "/absent/cleave"}); }),
              HasSubstr("there is no program at /absent/cleave"));
  EXPECT_THAT(message_of<RunFailure>([&] { start(numbers, tables, {.worker_binary = "cat"}); }),
              HasSubstr("/cat --version` says \"cat "));
}

TEST(Library, JobsRunAtOnceAndAgreeAtAnyShardCount) {
  const Program program = Program::from_text(
      "param K = 2\ninput numbers { n: i64 }\noutput sums = numbers | group by k = n % K { total = sum(n) }",
      {{"K", "3"}});
  std::array<Rows, 3> sums;
  std::vector<Job> jobs;
  jobs.reserve(sums.size());
  for (Rows& table : sums) {
    // The thread that starts a job need not outlive it.
    std::jthread([&] {
      jobs.emplace_back(program, JobOptions{.shards = 2 * jobs.size() + 1},
                        [&table](std::string_view, const Row& row) { table.push_back({row["k"], row["total"]}); });
    }).join();
  }
  for (int n = 0; n < 30'000; ++n) {
    for (Job& job : jobs) job.push("numbers", {n});
  }
  for (Job& job : jobs) job.finish();
  for (const Rows& table : sums) EXPECT_TRUE((table == Rows{{0, 149'985'000}, {1, 149'995'000}, {2, 150'005'000}}));
}

TEST(Library, RowsFlowBeforeTheEnd) {
  for (const bool live : {false, true}) {
    std::promise<std::int64_t> first;
    Job job(Program::from_text(std::string(numbers) + (live ? " | distinct" : "")), {.shards = 2, .live = live},
            [&](std::string_view, const Row& row) { first.set_value(row["n"].as_integer()); });
    job.push("numbers", {5});
    std::future<std::int64_t> received = first.get_future();
    ASSERT_EQ(received.wait_for(60s), std::future_status::ready);
    EXPECT_EQ(received.get(), 5);
  }
}

TEST(Library, ASlowCallbackHoldsPushBackAndItsExceptionEndsTheJob) {
  std::atomic<int> pushed = 0;
  Job job(Program::from_text(texts), {}, [&](std::string_view, const Row&) {
    for (int before = -1; std::exchange(before, pushed) != pushed;) std::this_thread::sleep_for(200ms);
    throw std::domain_error("enough");
  });
  const Row row{std::string(4096, 'x')};
  const auto push_all = [&] {
    for (; pushed < flood; ++pushed) job.push("texts", row);
  };
  EXPECT_EQ(message_of<std::domain_error>(push_all), "enough");
  EXPECT_EQ(message_of<std::domain_error>([&] { job.finish(); }), "enough");
  EXPECT_FALSE(has_children());
}

class LiveMatches : public testing::TestWithParam<const char*> {
 protected:
  const std::string program_ = std::string(
                                   "input left { t: i64, text: str } watermark t - 0\n"
                                   "input right { r: i64 } watermark r - 0\noutput matched = left | ") +
                               GetParam();
  const Row row_{1, std::string(4096, 'x')};
};

TEST_P(LiveMatches, HoldPushBackWhileTheRightSideIsOpen) {
  std::atomic<int> pushed = 0;
  JobOptions options;
  options.live = true;
  Job job(Program::from_text(program_), options, [&](std::string_view, const Row&) {
    for (int before = -1; std::exchange(before, pushed) != pushed;) std::this_thread::sleep_for(200ms);
    throw std::domain_error("enough");
  });
  job.push("right", {1});
  job.push("right", {9});
  const auto push_all = [&] {
    for (; pushed < flood; ++pushed) job.push("left", row_);
  };
  EXPECT_EQ(message_of<std::domain_error>(push_all), "enough");
}

TEST_P(LiveMatches, TakeAllOfTheLeftSideFirst) {
  constexpr int rows = 10'000;
  Tables tables;
  JobOptions options;
  options.live = true;
  options.shards = 2;
  Job job = start(program_ + " | group { n = count(text) }", tables, options);
  for (int count = 0; count < rows; ++count) job.push("left", row_);
  job.push("right", {1});
  job.finish();
  EXPECT_TRUE(tables["matched"] == Rows{{Value(rows)}});
}

INSTANTIATE_TEST_SUITE_P(Library, LiveMatches,
                         testing::Values("lookup right on t >= r", "join right on t in r..r + 2",
                                         "within right on t in r..r + 2", "within right on t == r"));

TEST(Library, ACallbackMayNotCallItsJob) {
  Job job(Program::from_text(numbers), {}, [&job](std::string_view, const Row& row) { job.push("numbers", row); });
  job.push("numbers", {1});
  EXPECT_THAT(message_of<BadCall>([&] { job.finish(); }), HasSubstr("a callback may not call its own job"));
}

TEST(Library, InputsMayBePushedInAnyOrder) {
  constexpr int rows = 10'000;
  for (const std::string meeting : {"lookup", "join"}) {
    Tables tables;
    Job job = start("input left { k: i64, text: str }\ninput right { k: i64, v: i64 }\noutput total = left | " +
                        meeting + " right on k | group { v = sum(v) }",
                    tables);
    const Row row{1, std::string(4096, 'x')};
    for (int count = 0; count < rows; ++count) job.push("left", row);
    job.close("left");
    job.push("right", {1, 2});
    job.finish();
    EXPECT_TRUE(tables["total"] == Rows{{Value(2 * rows)}}) << meeting;
  }
}

TEST(Library, AFailedRunNamesItsRowWhileInputsAreOpen) {
  Tables tables;
  Job job = start(std::string(numbers) + " | set { n = 6 // n }\ninput idle { n: i64 }\noutput quiet = idle", tables,
                  {.shards = 2});
  const std::string message = message_of<RunFailure>([&] {
    for (int n = 2;; --n) job.push("numbers", {n});
  });
  EXPECT_THAT(message, testing::AllOf(HasSubstr("<program>:2:"), HasSubstr("at numbers, row 3")));
  EXPECT_EQ(message_of<RunFailure>([&] { job.finish(); }), message);
  EXPECT_TRUE((tables["same"] == Rows{{Value(3)}, {Value(6)}}));
}

TEST(Library, LateRowsFailOrAreCounted) {
  const auto late_rows = [](bool skip) {
    Tables tables;
    Job job =
        start("input events { t: time } watermark t - 1s\noutput same = events", tables, {.skip_late_rows = skip});
    for (const auto time : {9s, 1s}) job.push("events", {Time(time)});
    return job.finish().late_rows;
  };
  EXPECT_EQ(late_rows(true), 1U);
  EXPECT_THAT(message_of<RunFailure>([&] { late_rows(false); }),
              testing::AllOf(HasSubstr("events, row 2: error: the row is late"), HasSubstr("skip_late_rows")));
}

TEST(Library, FailingRowsFailOrAreCounted) {
  Tables tables;
  const auto failed_rows = [&](bool skip) {
    tables.clear();
    Job job =
        start("input parts { n: i64 }\noutput shares = parts | select { q = 6 // n }", tables, {.skip_failures = skip});
    for (const int parts : {2, 3, 0}) job.push("parts", {parts});
    return job.finish().failed_rows;
  };
  EXPECT_EQ(failed_rows(true), 1U);
  EXPECT_TRUE((tables["shares"] == Rows{{Value(3)}, {Value(2)}}));
  EXPECT_THAT(message_of<RunFailure>([&] { failed_rows(false); }), HasSubstr("or set JobOptions::skip_failures"));
}

TEST(Library, StampsFireATimerWhileTheHostIsQuiet) {
  std::promise<void> lapsed;
  Rows rows;
  const Program program = Program::from_text(
      "input beats { ts: time, holder: str } watermark ts - 0s\n"
      "output leases = beats | sort ts | scan by holder with { n = 0 } { n = n + 1 } until ts + 50ms as lapsed\n"
      "  | select { holder, lapsed }");
  Job job(program, {.live = true, .stamps = {"beats"}}, [&](std::string_view /*output*/, const Row& row) {
    rows.push_back(row.values());
    if (rows.size() == 2) lapsed.set_value();
  });
  job.push("beats", {"ada"});
  EXPECT_EQ(lapsed.get_future().wait_for(60s), std::future_status::ready);
  job.finish();
  EXPECT_TRUE((rows == Rows{{"ada", false}, {"ada", true}}));
}

TEST(Library, ARowAheadOfTheClockFailsTheJob) {
  Tables tables;
  const JobOptions options{.clocks = {{"events", 1s}}};
  Job job = start("input events { t: time } watermark t - 0s\noutput same = events", tables, options);
  job.push("events", {Time(std::chrono::days(100'000))});
  EXPECT_THAT(message_of<RunFailure>([&] { job.finish(); }),
              testing::AllOf(HasSubstr("events, row 1: error: field `t`"), HasSubstr("with JobOptions::clocks")));
  EXPECT_THAT(message_of<BadCall>([&] { start(numbers, tables, {.stamps = {"numbers"}}); }),
              HasSubstr("JobOptions::stamps needs a `watermark`"));
}

TEST(Library, LeavesItsHostAsItWas) {
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  rlimit limit{200, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &limit);
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe2(pipe.data(), O_NONBLOCK), 0);
  const pid_t own_child = ::fork();
  if (own_child == 0) ::_exit(7);
  siginfo_t ended{};
  ::waitid(P_PID, own_child, &ended, WEXITED | WNOWAIT);
  const auto dispositions = [] {
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    std::vector<std::pair<sighandler_t, int>> all;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD}) {
      struct sigaction action{};
      ::sigaction(signal, nullptr, &action);
      all.emplace_back(action.sa_handler, ::sigismember(&blocked, signal));
    }
    return all;
  };
  const auto earlier = dispositions();
  {
    std::promise<void> running;
    Job job(Program::from_text(numbers), {.shards = 2}, [&](std::string_view, const Row& row) {
      if (row["n"] == 0) running.set_value();
    });
    job.push("numbers", {0});
    running.get_future().wait();
    EXPECT_EQ(dispositions(), earlier);
    ::close(pipe[1]);
    char byte = 0;
    EXPECT_EQ(::read(pipe[0], &byte, 1), 0) << "a worker holds the host's pipe open";
    for (int n = 1; n < 50'000; ++n) job.push("numbers", {n});
  }
  ::close(pipe[0]);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(limit.rlim_cur, 200U);
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(::waitpid(own_child, nullptr, 0), own_child);
  EXPECT_FALSE(has_children());
}

}  // namespace
}  // namespace cleave
