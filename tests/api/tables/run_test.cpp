#include <fmt/format.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <thread>

#include "tests/api/support.hpp"
#include "tests/api/tables/arrow_arrays.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::handmade {
namespace {

using testing::HasSubstr;

class TableRun : public testing::Test {
 protected:
  TableRun() {
    std::iota(counted_.begin(), counted_.end(), 0);
    frame_.add("n", Tensor{counted_.data(), "<i8", {std::ssize(counted_)}});
    std::filesystem::create_directories(folder_);
  }
  ~TableRun() override { std::filesystem::remove_all(folder_); }

  /// Runs a job that has an ordered output and an unordered one, and checks both.
  Results count(const RunOptions& options) {
    Results results = run(program_, {{"numbers", frame_}}, options);
    EXPECT_TRUE(results.tables.at(0).second.values(0) == std::vector<Value>(counted_.begin(), counted_.end()));
    EXPECT_EQ(results.tables.at(1).second.values(0), std::vector<Value>{std::ssize(counted_)});
    return results;
  }

  static std::uint64_t served_bytes(const Results& results) {
    return nlohmann::json::parse(results.report)["launcher_data_bytes"].get<std::uint64_t>() -
           8 * results.tables[0].second.rows();
  }

  const Program program_ = Program::from_text(std::string(numbers) + "\noutput all = numbers | group { c = count() }");
  std::vector<std::int64_t> counted_ = std::vector<std::int64_t>(20000);
  Frame frame_;
  const std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("cleave-tables-{}", ::getpid());
};

/// A column of every layout, with nulls, and the values that it holds.
struct RandomColumns {
  RandomColumns(std::mt19937_64& random, std::int64_t rows) {
    const auto skipped = static_cast<std::int64_t>(random() % 11);
    const std::uint64_t longest = random() % 2 == 0 ? 13 : 40;
    std::vector<std::string> words(rows + skipped);
    std::vector<std::int16_t> small(2 * words.size());
    std::vector<std::int16_t> picks(words.size());
    std::vector<bool> flags(words.size());
    std::vector<bool> valid(words.size());
    for (std::size_t row = 0; row < words.size(); ++row) {
      words[row] =
          std::string(random() % longest, static_cast<char>('a' + random() % 26)) + (random() % 50 == 0 ? "é" : "");
      for (const std::size_t at : {2 * row, 2 * row + 1}) small[at] = static_cast<std::int16_t>(random());
      picks[row] = static_cast<std::int16_t>(random() % std::min<std::size_t>(row + 1, 9));
      flags[row] = random() % 2 == 0;
      valid[row] = random() % 4 != 0;
      if (std::cmp_less(row, skipped)) continue;
      const std::vector<Value> cells{words[row],
                                     words[row],
                                     words[picks[row]],
                                     static_cast<bool>(flags[row]),
                                     std::vector{small[2 * row], small[2 * row + 1]},
                                     Decimal{picks[row] * 100, 2}};
      for (std::size_t column = 0; column < cells.size(); ++column)
        values[column].push_back(valid[row] ? cells[column] : nullptr);
    }
    std::vector<Array> members{
        texts("u", words),
        texts("vu", words),
        encoded(fixed("s", picks), texts("U", words).sliced(0, std::min<std::int64_t>(std::ssize(words), 9))),
        {"b", std::ssize(words), {"", bits_of(flags)}},
        fixed_lists(2, fixed("s", small)),
        fixed("s", picks)};
    // Some of the offset is the members', and the rest the struct's.
    char name = 'a';
    for (Array& member : members)
      member = member.valid(valid).sliced(skipped / 2, member.length - skipped / 2).named({name++});
    chunk = structs(members).sliced(skipped - skipped / 2, rows);
  }

  Array chunk;
  std::array<std::vector<Value>, 6> values;
};

TEST_F(TableRun, RandomChunksComeBackAsTheyWent) {
  const Program program =
      Program::from_text("input rows { a: str?, b: str?, c: str?, d: bool?, e: i32[2]?, f: decimal(2)? }\noutput rows");
  for (const auto seed : tests::test_seeds(10)) {
    SCOPED_TRACE(fmt::format("CLEAVE_TEST_SEED={}", seed));
    std::mt19937_64 random(seed);
    std::vector<Array> chunks;
    std::array<std::vector<Value>, 6> wanted;
    for (std::uint64_t left = 1 + random() % 5; left != 0; --left) {
      RandomColumns made(random, static_cast<std::int64_t>(random() % std::array{1, 20, 3000}[random() % 3]));
      chunks.push_back(std::move(made.chunk));
      for (std::size_t column = 0; column < wanted.size(); ++column) {
        wanted[column].insert(wanted[column].end(), made.values[column].begin(), made.values[column].end());
      }
    }
    Producer producer(chunks);
    const Table first =
        run(program, {{"rows", Frame(producer.stream())}}, {{.shards = 1 + seed % 3}}).tables.at(0).second;
    ArrowArrayStream exported;
    first.export_stream(&exported);
    const Table second = run(program, {{"rows", Frame(&exported)}}, {.reference = true}).tables.at(0).second;
    for (std::size_t column = 0; column < wanted.size(); ++column) {
      EXPECT_TRUE(first.values(column) == wanted[column] && second.values(column) == wanted[column]) << column;
    }
  }
}

TEST_F(TableRun, ShardsAreServedIfTheyMayNotReadTheLauncher) {
  std::jthread([this] {
    // The filter holds for this thread, and for all that it starts.
    std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog program{filter.size(), filter.data()};
    ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    const auto warned = [](std::string_view text) { ADD_FAILURE() << text; };
    EXPECT_GE(served_bytes(count({{.shards = 2, .on_warning = warned}})), 8 * counted_.size());
  }).join();
}

TEST_F(TableRun, SurvivesALostWorkerOnNodes) {
  const Results results =
      count({{.shards = 2, .nodes = 2, .checkpoint = folder_ / "saved", .faults = {"kill:node1@9000"}}});
  EXPECT_EQ(results.summary.restarts, 1U);
  EXPECT_TRUE(results.faults.at(0).struck);
}

TEST_F(TableRun, AResumedRunNeedsTheSameRowsAndGivesWholeTables) {
  RunOptions options{{.shards = 2, .checkpoint = folder_ / "saved", .resume = true, .faults = {"kill:main@15000"}}};
  options.job.on_warning = [](std::string_view) { throw std::range_error("enough"); };
  EXPECT_THROW(count(options), std::range_error);
  options.job = {.shards = 3, .checkpoint = folder_ / "saved", .resume = true};
  ++counted_[5];
  EXPECT_THAT(message_of<Error>([&] { count(options); }), HasSubstr("does not start with"));
  --counted_[5];
  count(options);
}

TEST_F(TableRun, BadRowsAreNamedOrSkipped) {
  const Program narrow = Program::from_text("input numbers { n: i32 }\noutput all = numbers | group { c = count() }");
  counted_[12345] = counted_[19000] = INT64_MAX;
  EXPECT_THAT(message_of<RunFailure>([&] { run(narrow, {{"numbers", frame_}}, {{.shards = 3}}); }),
              testing::StartsWith("numbers, row 12346: error: field `n`"));
  const Results results = run(narrow, {{"numbers", frame_}}, {.job = {.shards = 3}, .skip_bad_rows = true});
  EXPECT_EQ(results.skipped_rows, 2U);
  EXPECT_EQ(results.tables.at(0).second.values(0), std::vector<Value>{19998});
}

TEST_F(TableRun, AddressesStandBesideFrames) {
  const std::string path = folder_ / "same.csv";
  EXPECT_EQ(
      run(program_, {{"numbers", frame_}}, {.job = {.shards = 0}, .outputs = {{"same", path}}}).tables.at(0).first,
      "all");
  EXPECT_EQ(run(program_, {{"numbers", path}}).tables.at(0).second.values(0, 19998, 5),
            (std::vector<Value>{19998, 19999}));
  EXPECT_THAT(message_of<BadCall>([&] { run(program_, {}); }), HasSubstr("`numbers` has no source"));
  EXPECT_THAT(message_of<BadCall>([&] { run(program_, {{"number", path}}); }), HasSubstr("no input named `number`"));
  EXPECT_THAT(message_of<BadCall>([&] { run(program_, {{"numbers", path}}, {.outputs = {{"sum", path}}}); }),
              HasSubstr("`sum`"));
  EXPECT_THAT(Plan(program_, {{"numbers", frame_}}, {{.shards = 3}}).text(), HasSubstr("3 shards"));
}

TEST_F(TableRun, AFrameMeetsItselfAndALiveFile) {
  const Program matching = Program::from_text(R"(
    input numbers { n: i64 }
    input wanted { n: i64 }
    let next = numbers | select { n = n + 1, before = n }
    output pairs = numbers | join next on n | group { c = count() }
    output found = wanted | lookup next on n else { before = -1 })");
  const std::string path = folder_ / "wanted.csv";
  std::ofstream(path) << "n\n7\n0\n";
  for (const std::string& address : {path, path + "?live=yes"}) {
    for (const std::string& saved : {std::string(), std::string(folder_ / "saved")}) {
      const Results results =
          run(matching, {{"numbers", frame_}, {"wanted", address}}, {{.shards = 2, .checkpoint = saved}});
      EXPECT_EQ(results.tables.at(0).second.values(0), std::vector<Value>{19999});
      EXPECT_EQ(results.tables.at(1).second.values(1), (std::vector<Value>{6, -1}));
    }
  }
}

TEST_F(TableRun, TheReferenceCanBeCancelled) {
  const Program endless =
      Program::from_text("output o = range n in 1..2 | select { s = sum(n for i in 0..1000000000000000) }");
  cleave::Run running(endless, {}, {.reference = true});
  ASSERT_FALSE(running.wait_for(std::chrono::milliseconds(20))) << running.finish().report;
  running.cancel();
  EXPECT_EQ(message_of<RunFailure>([&] { std::ignore = running.finish(); }), "error: the run was cancelled");
}

TEST_F(TableRun, CancellingLeavesNothing) {
  const Program endless = Program::from_text("output o = range i in 0..1000000000000000 | group { c = count() }");
  cleave::Run running(endless, {}, {.job = {.shards = 2}, .outputs = {{"o", folder_ / "o.csv"}}});
  while (!has_children()) ASSERT_FALSE(running.wait_for(std::chrono::milliseconds(1))) << running.finish().report;
  running.cancel();
  EXPECT_EQ(message_of<RunFailure>([&] { std::ignore = running.finish(); }), "error: the run was cancelled");
  EXPECT_FALSE(has_children());
  EXPECT_TRUE(std::filesystem::is_empty(folder_));
}

}  // namespace
}  // namespace cleave::handmade
