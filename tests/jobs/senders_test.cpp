// Inputs with several senders, or with a clock, from splits that a script gives.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/connectors/library/channels.hpp"
#include "runtime/io/text/client_splitter.hpp"
#include "runtime/reference/reference.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

using io::Tidings;

constexpr std::int64_t second = 1'000'000;

constexpr std::int64_t any_lead = 1;

std::string spelt(std::int64_t time) {
  std::string text;
  columns::format_scalar(text, ir::Scalar::Time, &time);
  return text;
}

/// Each source that is opened goes on where the one before stopped, as the senders of a restarted job would.
class ScriptedChannel final : public io::SourceChannel {
 public:
  std::unique_ptr<io::Source> open_source(const io::SourceRequest& /*request*/, io::Wake /*wake*/) override {
    // A journal need not keep the last step of the clock, which does not go back for a crash.
    if (given != 0 && splits[given - 1].arrival.tidings == Tidings::Clock) --given;
    return std::make_unique<Reader>(*this);
  }

  void mark(io::Arrival arrival) { splits.emplace_back().arrival = arrival; }

  /// Lines of `key,ts`, or only of `key` if they are stamped.
  void send(io::Arrival arrival, const std::string& lines) {
    const io::SourceRequest request{io::Address(arrival.stamp ? "tcp://*:1?header=no&stamp=ts" : "tcp://*:1?header=no"),
                                    {{"key", {ir::Scalar::I64}}, {"ts", {ir::Scalar::Time}}}};
    io::SplitQueue queue(true, {});
    io::ClientSplitter(request, std::to_string(arrival.sender), queue).take(lines);
    while (std::optional<io::Split> split = queue.pop()) splits.emplace_back(std::move(*split)).arrival = arrival;
  }

  [[nodiscard]] io::Bindings in(io::Bindings bindings, const std::string& options = "") const {
    bindings.sources = {target() + "?live=yes&late=skip" + options};
    return bindings;
  }

  std::vector<io::Split> splits;
  std::size_t given = 0;
  bool ends = true;
  std::optional<std::int64_t> due;
  std::vector<io::Pace> paces;

 private:
  class Reader final : public io::Source {
   public:
    explicit Reader(ScriptedChannel& channel) : channel_(channel) {}
    std::optional<io::Split> next() override {
      if (channel_.given == channel_.splits.size()) return {};
      return channel_.splits[channel_.given++];
    }
    [[nodiscard]] bool ended() const override { return channel_.ends && channel_.given == channel_.splits.size(); }
    [[nodiscard]] bool skips_bad_rows() const override { return false; }
    [[nodiscard]] bool skips_late_rows() const override { return true; }
    void stop() override {}
    void set_pace(const io::Pace& pace) override { channel_.paces.push_back(pace); }
    void set_due(std::optional<std::int64_t> time) override { channel_.due = time; }

   private:
    ScriptedChannel& channel_;
  };
};

ir::SourceText with_rows(const std::string& allowance, const std::string& rest) {
  return {"senders.clv", fmt::format("input rows {{ key: i64, ts: time }} watermark ts - {}\n{}", allowance, rest)};
}

const std::vector<InputFile> live_input{{"rows.csv?live=yes", ""}};

/// Makes up what some senders do, and works out a row at a time which of their rows count.
class Play {
 public:
  Play(ScriptedChannel& channel, std::uint64_t seed, std::int64_t allowance)
      : channel_(channel), random_(seed), allowance_(allowance), stamps_(random_.one_in(4)) {
    for (int step = 0; step < 120; ++step) {
      const std::uint64_t sender = 1 + random_.below(4);
      const std::size_t choice = random_.below(20);
      if (!newest_.contains(sender)) {
        newest_[sender] = INT64_MIN;
        channel_.mark({Tidings::Joined, sender});
      } else if (choice < 2) {
        newest_.erase(sender);
        idle_.erase(sender);
        channel_.mark({Tidings::Left, sender});
      } else if (choice < 4) {
        idle_.insert(sender);
        channel_.mark({Tidings::Idle, sender});
      } else if (choice == 4) {
        const std::int64_t time = near(step - 10);
        input_ = std::max(input_, time);
        channel_.mark({Tidings::Clock, 0, time, stamp(), stamps_ ? std::nullopt : std::optional(any_lead)});
      } else {
        send(sender, step);
      }
      settle();
    }
  }

  std::string accepted = "key,ts\n";
  std::uint64_t late = 0;

 private:
  [[nodiscard]] std::optional<std::size_t> stamp() const {
    return stamps_ ? std::optional<std::size_t>(1) : std::nullopt;
  }
  std::int64_t near(int step) { return (1000 + step + random_.between(-6, 6)) * second; }

  void send(std::uint64_t sender, int step) {
    idle_.erase(sender);
    // The wall clock often steps back.
    const std::int64_t arrival = near(step);
    std::string lines;
    for (int left = random_.between(1, 6); left > 0; --left) {
      const std::size_t key = random_.below(5);
      const std::int64_t time = stamps_ ? std::max(input_, arrival) : near(step + 5 * static_cast<int>(sender));
      const std::string row = fmt::format("{},{}\n", key, spelt(time));
      lines += stamps_ ? fmt::format("{}\n", key) : row;
      if (time + allowance_ < input_) {
        ++late;
      } else {
        accepted += row;
      }
      if (stamps_) input_ = time + 1;
      newest_[sender] = std::max(newest_[sender], time);
      furthest_ = std::max(furthest_, time);
      settle();
    }
    channel_.send({Tidings::Rows, sender, arrival, stamp()}, lines);
  }

  void settle() {
    std::int64_t least = furthest_;
    for (const auto& [sender, newest] : newest_) least = idle_.contains(sender) ? least : std::min(least, newest);
    input_ = std::max(input_, least);
  }

  ScriptedChannel& channel_;
  Random random_;
  std::int64_t allowance_;
  bool stamps_;
  std::map<std::uint64_t, std::int64_t> newest_;
  std::set<std::uint64_t> idle_;
  std::int64_t input_ = INT64_MIN;
  std::int64_t furthest_ = INT64_MIN;
};

TEST(Senders, LeaveWhatTheReferenceMakesOfTheAcceptedRowsThroughCrashes) {
  const std::string outputs =
      "output all = rows\n"
      "output counts = rows | window ts every 7s by key { n = count() }\n"
      "output lapses = rows | sort ts | scan by key with { n = 0 } { n = n + 1 } until ts + 3s as lapsed\n";
  std::uint64_t late = 0;
  std::size_t resumed = 0;
  for (const std::uint64_t seed : test_seeds(3)) {
    SCOPED_TRACE(fmt::format("CLEAVE_TEST_SEED={} CLEAVE_TEST_PROGRAMS=1", seed));
    Random random(seed);
    const int allowance = random.pick({0, 2});
    ScriptedChannel channel;
    const Play play(channel, random.bits(), allowance * second);
    const ir::SourceText program = with_rows(fmt::format("{}s", allowance), outputs);
    const Job job(program, live_input);
    const Outcome expected = Job(with_rows("1d", outputs), {{"rows.csv?live=yes", play.accepted}}).run_reference();
    ASSERT_EQ(expected.error, "");
    const Trial trial = random_trial(1 + random.below(4), random.bits());

    const Job::Script in_reference = [&](const plan::Plan&, const io::Bindings& bindings, const checkpoint::Options&) {
      return reference::run(planner::check(program), channel.in(bindings));
    };
    const Job::Script with_crashes = [&](plan::Plan plan, const io::Bindings& files,
                                         const checkpoint::Options& options) {
      const io::Bindings bindings = channel.in(files);
      std::optional<checkpoint::CheckpointStore> store;
      for (int crashes = 5;; --crashes) {
        if (!store) store.emplace(options, plan, bindings);
        Fate fate{.checkpoint_store = &*store, .checkpoint_every = 60};
        if (crashes > 0) fate.crash_at = random.below(900);
        const Simulated result = simulate(plan, bindings, trial.credit, random.bits(), fate);
        if (result.dropped) return *result.dropped;
        resumed += store->committed() != 0 ? 1 : 0;
        if (!result.dismissed && random.one_in(3)) continue;
        store.reset();
        for (plan::Location& location : plan.locations) location.shards = 1 + random.below(4);
      }
    };
    for (const Job::Script& script : {in_reference, with_crashes}) {
      channel.given = 0;
      const Outcome outcome = job.run_recoverably(trial, script);
      EXPECT_EQ(outcome.error, "");
      EXPECT_EQ(outcome.outputs, expected.outputs);
      EXPECT_EQ(outcome.late_rows, play.late);
    }
    late += play.late;
  }
  if (test_seeds(3).size() < 10) return;
  EXPECT_GT(late, 0U);
  EXPECT_GT(resumed, 0U);
}

/// Runs a job until it has nothing left to do, calls `look`, and then ends its input.
void run_until_idle(const ir::SourceText& program, ScriptedChannel& channel, const std::string& options,
                    const std::function<void()>& look) {
  channel.ends = false;
  const Fate fate{.feed = [&](bool idle) {
    if (!idle || channel.ends) return false;
    look();
    return channel.ends = true;
  }};
  const Job job(program, live_input);
  const Outcome outcome =
      job.run_recoverably({.options = {.shards = 2}}, [&](plan::Plan plan, const auto& bindings, const auto&) {
        plan.recoverable = false;
        return simulate(plan, channel.in(bindings, options), {}, 1, fate).dropped.value();
      });
  EXPECT_EQ(outcome.error, "");
  EXPECT_TRUE(channel.ends);
}

TEST(Senders, TheSourceLearnsWhenTimeIsDue) {
  constexpr std::int64_t row = 103 * second;
  const std::vector<std::pair<std::string, std::optional<std::int64_t>>> cases{
      {"output o = rows", std::nullopt},
      {"output o = rows | distinct", std::nullopt},
      {"output o = rows | sort ts", row + 1},
      {"output o = rows | window ts every 10s by key { n = count() }", 110 * second},
      {"output o = rows | window ts every 10s since 1m by key { n = count() }", 110 * second},
      {"output o = rows | select { later = ts + 5s } | window later every 10s { n = count() }", 105 * second},
      {"output o = rows | select { minute = truncate(ts, 1m) } | group by minute { n = count() }", 120 * second},
      {"loop tick over rows by ts every 20s with kept = (range n in 0..1) {\n"
       "  emit sizes = rows | group { n = count() }\n  next kept = kept\n}\noutput sizes",
       120 * second},
  };
  for (const auto& [rest, watermark] : cases) {
    SCOPED_TRACE(rest);
    ScriptedChannel channel;
    channel.send({}, fmt::format("1,{}\n", spelt(row)));
    const std::optional<std::int64_t> expected = watermark ? std::optional(*watermark + 2 * second) : std::nullopt;
    // This clock is so far behind that it moves nothing.
    run_until_idle(with_rows("2s", rest), channel, "&clock=36500d", [&] { EXPECT_EQ(channel.due, expected); });
  }
}

TEST(Senders, TheSourceLearnsOfATimer) {
  ScriptedChannel channel;
  channel.send({}, fmt::format("1,{}\n", spelt(100 * second)));
  channel.mark({Tidings::Clock, 0, 101 * second, {}, any_lead});
  const std::string rest =
      "output o = rows | sort ts | scan by key with { n = 0 } { n = n + 1 } until ts + 30s as lapsed";
  run_until_idle(with_rows("0s", rest), channel, "&clock=36500d", [&] { EXPECT_EQ(channel.due, 130 * second); });
}

TEST(Senders, OneThatIsFarAheadGivesWayOnlyWhileTheOtherIsRead) {
  const auto rows_at = [](std::int64_t time) {
    std::string lines;
    while (lines.size() < 300'000) lines += fmt::format("{:>1000},{}\n", 1, spelt(time * second));
    return lines;
  };
  ScriptedChannel channel;
  for (const std::uint64_t sender : {1, 2}) channel.mark({Tidings::Joined, sender});
  channel.send({.sender = 1}, rows_at(900));
  for (int time = 0; time < 4; ++time) channel.send({.sender = 2}, rows_at(time));
  run_until_idle(with_rows("0s", "output o = rows | window ts every 10s { n = count() }"), channel, "", [&] {
    EXPECT_THAT(channel.paces, testing::Contains(io::Pace{{1}, 2, true}));
    EXPECT_EQ(channel.paces.back(), (io::Pace{{1}, 2, false}));
  });
}

}  // namespace
}  // namespace cleave::tests
