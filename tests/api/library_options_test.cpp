#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include "runtime/checkpoint/saved_state.hpp"
#include "tests/api/support.hpp"
#include "tests/runtime/io/support.hpp"

namespace cleave {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

using LibraryOptions = io::InFolder;

constexpr const char* running_sums = R"(process adders
input numbers { n: i64 }
let keyed = numbers | set { k = n % 7 }
output sums = keyed | send adders | scan by k with { total = 0 } { total = total + n } | send main
  | select { total }
output totals = keyed | group by k { total = sum(n) })";

Tables sums_below(int end) {
  Tables tables;
  std::map<int, std::int64_t> totals;
  for (int n = 0; n < end; ++n) tables["sums"].push_back({totals[n % 7] += n});
  for (const auto& [key, total] : totals) tables["totals"].push_back({key, total});
  return tables;
}

void push_numbers(Job& job, int first, int end) {
  for (int n = first; n < end; ++n) job.push("numbers", {n});
}

auto is_outcome(const std::string& fault, bool struck, std::uint64_t rows, const std::string& words) {
  return AllOf(Field(&FaultOutcome::fault, fault), Field(&FaultOutcome::struck, struck),
               Field(&FaultOutcome::rows_read, rows), Field(&FaultOutcome::description, HasSubstr(words)));
}

TEST_F(LibraryOptions, EachRowComesOnceAndInOrderThroughFaults) {
  for (const std::size_t nodes : {0, 3}) {
    constexpr int rows = 40'000;
    Tables tables;
    std::vector<std::string> warnings;
    testing::internal::CaptureStderr();
    Job job = start(running_sums, tables,
                    {.shards_at = {{"adders", 2}},
                     .nodes = nodes,
                     .checkpoint = "saved",
                     .checkpoint_every = 5ms,
                     .faults = {"kill:main@70000", "kill:adders@1001"},
                     .on_warning = [&](std::string_view text) { warnings.emplace_back(text); }});
    job.inject("kill:main@40000");
    push_numbers(job, 0, rows);
    EXPECT_EQ(job.finish().restarts, 2U);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_TRUE(tables == sums_below(rows));
    EXPECT_THAT(job.faults(), ElementsAre(is_outcome("kill:adders@1001", true, 1001, "location adders"),
                                          is_outcome("kill:main@40000", true, rows, nodes == 0 ? "main" : "host node"),
                                          is_outcome("kill:main@70000", false, rows, "never struck")));
    EXPECT_THAT(warnings, testing::Contains(HasSubstr("restarting from the last checkpoint")).Times(2));
    EXPECT_FALSE(has_children());
  }
}

TEST_F(LibraryOptions, AFaultStrikesNowAndWithoutCheckpointsEndsTheJob) {
  Tables tables;
  Job job = start(numbers, tables);
  EXPECT_THAT(message_of<BadCall>([&] { job.inject("kill:other"); }), HasSubstr("other"));
  EXPECT_THAT(message_of<BadCall>([&] { job.inject("main"); }), HasSubstr("a fault is KIND:TARGET@ROWS"));
  job.inject("kill:main");
  EXPECT_THAT(job.faults(), ElementsAre(is_outcome("kill:main@0", true, 0, "killed")));
  EXPECT_THAT(message_of<RunFailure>([&] { job.finish(); }), HasSubstr("was killed by signal 9"));
}

TEST_F(LibraryOptions, AJobWithoutInputsTakesFaults) {
  Tables tables;
  Job job = start("output total = range n in 0..100000 | group { n = sum(n) }", tables,
                  {.checkpoint = "saved", .faults = {"kill:main@50000"}});
  EXPECT_EQ(job.finish().restarts, 1U);
  EXPECT_TRUE(tables["total"] == Rows{{Value(4'999'950'000)}});
}

TEST_F(LibraryOptions, AnAbandonedJobIsResumed) {
  const std::string program = std::string(numbers) + " | scan with { total = 0 } { total = total + n }";
  JobOptions options{.checkpoint = "saved", .checkpoint_every = 5ms};
  {
    std::promise<void> answered;
    Job job(Program::from_text(program), options, [&](std::string_view, const Row&) { answered.set_value(); });
    job.push("numbers", {5});
    ASSERT_EQ(answered.get_future().wait_for(60s), std::future_status::ready);
  }
  Tables tables;
  EXPECT_THAT(message_of<BadCall>([&] { start(program, tables, options); }), HasSubstr("set JobOptions::resume"));
  options.resume = true;
  // The second time the folder holds a finished job, which starts over.
  for (const int total : {7, 2}) {
    Job job = start(program, tables, options);
    job.push("numbers", {2});
    job.finish();
    EXPECT_TRUE(tables["same"].back() == (std::vector<Value>{2, total}));
  }
}

/// Of the scan of that stream, in the newest checkpoint.
std::optional<Value> saved_total(const std::string& stream) try {
  const checkpoint::SavedState::Rows rows = checkpoint::SavedState("saved").scan_rows(stream, 0);
  if (rows.batch.rows == 0) return {};
  return Value(*rows.batch.columns.front().as<const std::int64_t>());
} catch (const std::exception&) {
  return {};
}

TEST_F(LibraryOptions, AChangedProgramTakesOverWithUpgrade) {
  const auto program = [](const std::string& name, const std::string& step) {
    return "input numbers { n: i64 }\nlet " + name + " = numbers | scan with { total = 0 } { total = total + " + step +
           " }\noutput o = " + name + " | select { total }";
  };
  JobOptions options;
  options.live = options.resume = true;
  options.checkpoint = "saved";
  options.checkpoint_every = 5ms;
  // Gives the total after one more row, and abandons the job once a checkpoint has that row.
  const auto serve = [&](const std::string& name, const std::string& step) {
    std::promise<Value> answer;
    Job job(Program::from_text(program(name, step)), options,
            [&](std::string_view, const Row& row) { answer.set_value(row.values().front()); });
    job.push("numbers", {5});
    std::future<Value> future = answer.get_future();
    Value total = future.wait_for(60s) == std::future_status::ready ? future.get() : Value(-1);
    for (int tries = 0; tries < 6000 && saved_total(name) != total; ++tries) std::this_thread::sleep_for(10ms);
    return total;
  };
  EXPECT_TRUE(serve("sums", "n") == Value(5));
  EXPECT_THAT(message_of<BadCall>([&] { serve("sums", "10 * n"); }), HasSubstr("set JobOptions::upgrade"));
  options.upgrade = JobOptions::Upgrade::Yes;
  EXPECT_TRUE(serve("sums", "10 * n") == Value(55));
  EXPECT_THAT(message_of<BadCall>([&] { serve("other", "n"); }), HasSubstr("JobOptions::Upgrade::Drop"));
  options.upgrade = JobOptions::Upgrade::Drop;
  EXPECT_TRUE(serve("other", "n") == Value(5));
}

TEST_F(LibraryOptions, AResumedJobRefusesRowsForAnInputThatHadEnded) {
  const std::string program = std::string(numbers) + " | group { n = sum(n) }\ninput open { n: i64 }\noutput o = open";
  const JobOptions options{.checkpoint = "saved", .checkpoint_every = 5ms, .resume = true};
  {
    std::promise<void> answered;
    Job job(Program::from_text(program), options, [&](std::string_view, const Row&) { answered.set_value(); });
    job.close("numbers");
    ASSERT_EQ(answered.get_future().wait_for(60s), std::future_status::ready);
  }
  Tables tables;
  Job job = start(program, tables, options);
  EXPECT_THAT(message_of<BadCall>([&] { job.push("numbers", {1}); }), HasSubstr("has ended"));
  job.push("open", {1});
  job.finish();
  EXPECT_TRUE(tables["o"] == Rows{{Value(1)}});
}

TEST_F(LibraryOptions, AFailureNamesItsRowAfterARecovery) {
  Tables tables;
  Job job = start(std::string(numbers) + " | set { n = 6 // (n - 150) }", tables,
                  {.checkpoint = "saved", .faults = {"kill:main@100"}});
  push_numbers(job, 0, 151);
  EXPECT_THAT(message_of<RunFailure>([&] { job.finish(); }), HasSubstr("at numbers, row 151"));
  EXPECT_TRUE(job.faults().at(0).struck);
}

TEST_F(LibraryOptions, TheExceptionOfAWarningEndsTheJob) {
  Tables tables;
  Job job = start(numbers, tables,
                  {.checkpoint = "saved", .on_warning = [](std::string_view) { throw std::domain_error("enough"); }});
  job.inject("kill:main");
  EXPECT_EQ(message_of<std::domain_error>([&] { job.finish(); }), "enough");
}

TEST_F(LibraryOptions, HostsAreReachedThroughARemoteShell) {
  std::ofstream("hosts") << "birch\n";
  std::ofstream("shell") << "#!/bin/sh\nfor command; do :; done\nexec sh -c \"$command\"\n";
  std::filesystem::permissions("shell", std::filesystem::perms::owner_all);
  Tables tables;
  Job job =
      start(running_sums, tables, {.hosts = "hosts", .ssh = "./shell", .listen = "127.0.0.1", .checkpoint = "saved"});
  job.inject("kill:main@50");
  push_numbers(job, 0, 100);
  job.finish();
  EXPECT_TRUE(tables == sums_below(100));
  EXPECT_THAT(job.faults().at(0).description, HasSubstr("on host birch"));
}

TEST_F(LibraryOptions, ALetCanBeTapped) {
  Tables tables;
  Job job = start(running_sums, tables, {.taps = {"keyed", "sums"}});
  push_numbers(job, 7, 9);
  job.finish();
  EXPECT_TRUE((tables["keyed"] == Rows{{7, 0}, {8, 1}}));
  EXPECT_EQ(tables["sums"].size(), 2U);
}

TEST_F(LibraryOptions, WrongOnesAreRefused) {
  const std::vector<std::pair<JobOptions, std::string>> cases{
      {{.shards_at = {{"adder", 1}}}, "no location named `adder`, only `main`, `adders`"},
      {{.shards_at = {{"adders", 0}}}, "1 to 1024 shards, not 0"},
      {{.taps = {"key"}}, "no output or `let` named `key`"},
      {{.nodes = 65}, "up to 64 nodes, not 65"},
      {{.nodes = 2, .hosts = "hosts"}, "leave out either it or JobOptions::hosts"},
      {{.hosts = "absent"}, "absent"},
      {{.checkpoint = "s3://bucket/job"}, "name a folder on a disk"},
      {{.checkpoint = "saved", .checkpoint_every = 0s}, "from 1 ms to 365 days"},
      {{.resume = true}, "needs a folder in JobOptions::checkpoint"},
      {{.faults = {"kill:adders[2]@1"}}, "there is no such member"},
      {{.faults = {"cut:node0@1"}}, "node0"},
  };
  Tables tables;
  for (const auto& wrong : cases) {
    EXPECT_THAT(message_of<BadCall>([&] { start(running_sums, tables, wrong.first); }), HasSubstr(wrong.second));
  }
}

}  // namespace
}  // namespace cleave
