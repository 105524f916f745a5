// What checkpoints write and who reads them, on good days and bad.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <numeric>

#include "runtime/worker/checkpoints/state_file.hpp"
#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

using testing::HasSubstr;

/// What a test sees of one worker's use of the folder, and does to it.
struct Watch {
  std::function<void(const std::string& name, std::string_view bytes)> before_put{};
  std::function<void(const std::string& name)> after_put{};
  std::uint64_t bytes_read = 0;
};

class WatchedStore final : public io::FileStore {
 public:
  WatchedStore(const std::string& place, Watch& watch) : real_(io::open_file_store(place)), watch_(watch) {}

  [[nodiscard]] const std::string& place() const override { return real_->place(); }
  [[nodiscard]] std::unique_ptr<Lock> lock() const override { return real_->lock(); }
  void put(const std::string& name, std::string_view bytes) const override {
    if (watch_.before_put) watch_.before_put(name, bytes);
    real_->put(name, bytes);
    if (watch_.after_put) watch_.after_put(name);
  }
  void replace(const std::string& name, std::string_view bytes) const override { real_->replace(name, bytes); }
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                                std::uint64_t count) const override {
    std::optional<std::string> bytes = real_->read(name, offset, count);
    watch_.bytes_read += bytes.value_or("").size();
    return bytes;
  }
  [[nodiscard]] std::vector<Entry> list() const override { return real_->list(); }
  void remove(const std::vector<std::string>& names) const override { real_->remove(names); }
  [[nodiscard]] bool belongs_to_stranger(const std::string& name) const override {
    return real_->belongs_to_stranger(name);
  }

 private:
  std::unique_ptr<io::FileStore> real_;
  Watch& watch_;
};

/// The attempts at one job, which take checkpoints back to back.
class Attempts {
 public:
  Attempts(plan::Plan plan, io::Bindings bindings, checkpoint::Options options)
      : plan_(std::move(plan)), bindings_(std::move(bindings)), options_(std::move(options)) {}

  /// Resumes the job in a new launcher, to its end or for so many checkpoints.
  Simulated run(std::size_t shards, std::optional<std::size_t> checkpoints = {}) {
    for (plan::Location& location : plan_.locations) location.shards = shards;
    store.reset();
    store.emplace(options_, plan_, bindings_);
    const auto open = [this](std::size_t worker, const std::string& place) -> std::unique_ptr<io::FileStore> {
      return std::make_unique<WatchedStore>(worker == blind ? place + "-elsewhere" : place, watches[worker]);
    };
    return simulate(plan_, bindings_, {}, ++seed_,
                    {.checkpoint_store = &*store,
                     .checkpoint_every = 1,
                     .crash_after_checkpoints = checkpoints,
                     .even_pace = true,
                     .open_folder = open});
  }

  /// The error that ends an attempt.
  std::string fail(std::size_t shards) try {
    run(shards);
    return "no error";
  } catch (const RunError& error) {
    return error.what();
  }

  [[nodiscard]] std::uint64_t listed_bytes() const {
    std::uint64_t bytes = 0;
    for (const worker::Chain& chain : store->chains()) {
      for (const worker::StateFile& file : chain.files) bytes += file.bytes;
    }
    return bytes;
  }

  [[nodiscard]] std::string folder() const { return options_.folder; }
  [[nodiscard]] bool has(const std::string& name) const { return std::filesystem::exists(folder() + "/" + name); }

  std::optional<checkpoint::CheckpointStore> store;
  std::map<std::size_t, Watch> watches;  ///< By worker.
  std::optional<std::size_t> blind;      ///< A worker that does not see the folder.

 private:
  plan::Plan plan_;
  io::Bindings bindings_;
  checkpoint::Options options_;
  std::uint64_t seed_ = 0;
};

/// The script ends with an attempt that finishes, whose output must be that of a run without checkpoints.
void follow(const std::string& program, const std::function<Simulated(Attempts&)>& script) {
  const Job job({"job.clv", program}, {});
  const Outcome outcome =
      job.run_recoverably({.options = {.shards = 2}}, [&](auto plan, const auto& bindings, const auto& options) {
        Attempts attempts(std::move(plan), bindings, options);
        return script(attempts).dropped.value();
      });
  EXPECT_EQ(outcome.error, "");
  EXPECT_EQ(outcome.outputs, job.run({.options = {.shards = 1}}).outputs);
}

struct GrowthCase {
  const char* name;
  std::string program;
  std::uint64_t most_bytes;  ///< A few times the state, which each of many checkpoints has most of.
};

/// 100,000 keys come first, and then rows for a hundred of them.
const std::string rows =
    "let rows = range i in 0..600000 | select { i, k = if i < 100000 then i else i % 100 }\n"
    "let keys = range k in 0..100000 | select { k, v = k * 3 }\n"
    "output o = ";
const std::string scan = rows + "rows | scan by k with { n = 0 } { n = n + i } | group { all = sum(n) }";

const std::string loop =
    "let keys = range k in 0..100000 | select { k, v = k * 3 }\n"
    "loop round in 0..30 with s = (range i in 0..1 | select { t = 0 }) {\n"
    "  next s = keys | lookup s | group { t = sum((v + t) % 1000) }\n"
    "}\n"
    "output s";

const GrowthCase growth_cases[] = {
    {"scan", scan, 2'500'000},
    {"number", rows + "rows | number n by k | group { all = sum(n) }", 3'200'000},
    {"group", rows + "rows | group by k { n = sum(i) } | group { all = max(n), keys = count() }", 7'000'000},
    {"distinct", rows + "rows | select { k } | distinct | group { all = sum(k) }", 1'500'000},
    {"quantile", rows + "rows | group by g = k % 7 { middle = quantile(i, 0.5) }", 12'000'000},
    {"sort", rows + "rows | where i < 100000 or i % 1000 == 0 | sort k desc | number n | group { all = sum(n * k) }",
     12'000'000},
    {"lookup", rows + "range i in 0..600000 | select { k = i % 100000 } | lookup keys on k | group { all = sum(v) }",
     4'000'000},
    {"join", rows + "rows | join keys on k | group { all = sum(v) }", 4'000'000},
    {"window",
     rows +
         "rows | set { ts = time(\"2020-01-01\") } | window ts every 1h by k { n = count() } | group { all = sum(n) }",
     12'000'000},
    {"loop", loop, 4'000'000},
};

class Growth : public testing::TestWithParam<GrowthCase> {};

TEST_P(Growth, StateIsNotWrittenAgainAtEachCheckpoint) {
  follow(GetParam().program, [](Attempts& attempts) {
    const Simulated result = attempts.run(2);
    std::vector<std::uint64_t> written;
    for (const checkpoint::Cost& cost : attempts.store->costs()) written.push_back(cost.bytes);
    const std::uint64_t total = std::reduce(written.begin(), written.end());
    EXPECT_TRUE(written.size() >= 8 && GetParam().most_bytes / 8 < total && total < GetParam().most_bytes)
        << fmt::format("{} bytes: {}", total, written);
    return result;
  });
}

TEST_P(Growth, ALongChainResumesOnOtherCounts) {
  follow(GetParam().program, [](Attempts& attempts) {
    EXPECT_FALSE(attempts.run(2, 9).dropped);
    const Simulated second = attempts.run(3, 4);
    return second.dropped ? second : attempts.run(1);
  });
}

INSTANTIATE_TEST_SUITE_P(Checkpoints, Growth, testing::ValuesIn(growth_cases), CaseName());

TEST(Checkpoints, EachWorkerReadsLittleMoreThanItsShare) {
  follow(scan, [](Attempts& attempts) {
    attempts.run(2, 10);
    attempts.run(2, 1);
    const std::uint64_t state = attempts.listed_bytes();
    EXPECT_GT(state, 1'500'000);
    attempts.watches.clear();
    const Simulated result = attempts.run(5);
    for (std::size_t worker = 0; worker < 5; ++worker) {
      EXPECT_GT(attempts.watches[worker].bytes_read, state / 6);
      EXPECT_LT(attempts.watches[worker].bytes_read, state * 3 / 10);
    }
    return result;
  });
}

TEST(Checkpoints, AWorkerThatDoesNotSeeTheFolderIsServed) {
  follow(scan, [](Attempts& attempts) {
    attempts.blind = 1;
    attempts.watches[1].before_put = [](auto&&...) { ADD_FAILURE() << "it wrote without its token"; };
    testing::internal::CaptureStderr();
    attempts.run(2, 10);
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "warning: " + attempts.folder() +
                  ": the host of shard 1 of `main` cannot write to this folder, so its state passes through the "
                  "launcher; a folder that all hosts share is faster\n");
    EXPECT_GT(attempts.listed_bytes(), 1'500'000);
    return attempts.run(3);
  });
}

TEST(Checkpoints, AFullDiskUnderOneWorkerLeavesTheLastCheckpoint) {
  follow(scan, [](Attempts& attempts) {
    std::vector<std::string> since_commit;
    attempts.watches[0].before_put = [&](const std::string& name, std::string_view /*bytes*/) {
      if (attempts.store->committed() == 3) since_commit.push_back(name);
    };
    attempts.watches[1].before_put = [&](const std::string& name, std::string_view /*bytes*/) {
      if (!since_commit.empty()) throw RunError(name + ": error: cannot write: No space left on device");
    };
    EXPECT_THAT(attempts.fail(2),
                testing::MatchesRegex("state-[0-9a-f]+-1-[0-9]+.cleave: error: cannot write: No space left on device; "
                                      "put that right, and `--resume` goes on from what was saved"));
    const std::size_t committed = attempts.store->committed();
    attempts.store.reset();
    EXPECT_TRUE(attempts.has(fmt::format("checkpoint-{}.cleave", committed)));
    EXPECT_EQ(attempts.has(since_commit.at(0)), committed > 3);
    attempts.watches.clear();
    const Simulated result = attempts.run(3);
    EXPECT_GT(attempts.watches[0].bytes_read, 10'000);
    return result;
  });
}

TEST(Checkpoints, AWokenWorkerOfAnEarlierAttemptSpoilsNothing) {
  follow(scan, [](Attempts& attempts) {
    std::string stale_name;
    attempts.watches[1].before_put = [&](const std::string& name, std::string_view /*bytes*/) {
      if (attempts.store->committed() == 2) throw RunError(stale_name = name);
    };
    attempts.fail(2);
    // It wakes just as the same worker of the next attempt writes each of its files.
    std::size_t wakings = 0;
    attempts.watches[1].before_put = [&](const std::string& /*name*/, std::string_view /*bytes*/) {
      if (attempts.has(stale_name)) return;
      io::open_file_store(attempts.folder())->put(stale_name, "rows of another attempt");
      ++wakings;
    };
    attempts.run(2, 6);
    EXPECT_GE(wakings, 4);
    EXPECT_FALSE(attempts.has(stale_name));
    attempts.watches.clear();
    return attempts.run(3);
  });
}

TEST(Checkpoints, AWorkerWhoseTokenIsGoneTakesItsFilesBack) {
  follow(scan, [](Attempts& attempts) {
    std::string late_name;
    attempts.watches[1].before_put = [&](const std::string& name, std::string_view /*bytes*/) {
      if (attempts.store->committed() != 2) return;
      attempts.store->files().remove({worker::token_name(attempts.store->attempt_name())});
      late_name = name;
    };
    attempts.blind = 0;
    EXPECT_THAT(attempts.fail(2), HasSubstr("the file is gone, so the checkpoint folder was emptied, or another"));
    EXPECT_FALSE(late_name.empty() || attempts.has(late_name));
    attempts.watches.clear();
    return attempts.run(2);
  });
}

TEST(Checkpoints, AFileThatOnlyItsWriterSeesIsNeverCommitted) {
  follow(scan, [](Attempts& attempts) {
    attempts.watches[1].after_put = [&](const std::string& name) {
      if (attempts.store->committed() == 2) attempts.store->files().remove({name});
    };
    EXPECT_THAT(attempts.fail(2),
                testing::ContainsRegex("/state-[0-9a-f]+-1-[0-9]+.cleave: error: the file is missing"));
    EXPECT_FALSE(attempts.has("checkpoint-3.cleave"));
    attempts.watches.clear();
    return attempts.run(2);
  });
}

}  // namespace
}  // namespace cleave::tests
