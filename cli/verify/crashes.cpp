#include "cli/verify/crashes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <random>
#include <utility>

#include "planner/ir/wording.hpp"

namespace cleave::cli {
namespace {

constexpr std::size_t max_crashes = 10'000;

/// How far a job has come. A fault waits for one number, in which a round outweighs all the rows.
struct Moment {
  static constexpr std::uint64_t round_rows = std::uint64_t{1} << 36;
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

  static Moment of(std::uint64_t rows_read) { return {rows_read % round_rows, rows_read / round_rows}; }

  [[nodiscard]] std::string text() const {
    return counted(rows, "row") + (rounds == 0 ? "" : " and " + counted(rounds, "round"));
  }

  std::uint64_t rows = 0;
  std::uint64_t rounds = 0;
};

/// A *pass* takes the job from its start to its end, in a launch for each crash and one more. The first pass has no
/// crash, and measures how far the job goes. One that a `take` or a failure ends may go less far the next time, so
/// crashes that it outran get another pass, and come earlier in that.
class CrashTest {
 public:
  CrashTest(const Crashes& crashes, const std::vector<ShardLayout>& layouts, api::JobBuilder& job, Runs& runs)
      : count_(crashes.count), layouts_(layouts), job_(job), runs_(runs), random_(crashes.seed) {}

  std::string run() {
    for (Moment end = pass({}); struck_ < count_;) {
      const std::size_t struck_before = struck_;
      const Moment reached = pass(choose_moments(end));
      if (struck_ == struck_before && end.rows == 0 && end.rounds == 0) {
        throw RunError(fmt::format("error: {} of {} never struck, since the job ends before its workers have started",
                                   count_ - struck_, counted_crashes(count_)));
      }
      end = {std::min(reached.rows, end.rows / 2), std::min(reached.rounds, end.rounds / 2)};
    }
    return agreement_;
  }

 private:
  /// The standard's distributions differ between libraries, and a seed must mean the same everywhere.
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  /// For the crashes that are left, in order. A job with rounds has half of them there.
  std::vector<std::uint64_t> choose_moments(Moment end) {
    const std::size_t left = count_ - struck_;
    const std::size_t in_rounds = end.rounds == 0 ? 0 : end.rows == 0 ? left : (left + 1) / 2;
    std::vector<std::uint64_t> moments;
    // Each falls in the later half of a stretch of its own, which leaves room for a checkpoint before it.
    const auto spread = [&](std::size_t count, std::uint64_t length, std::uint64_t unit) {
      for (std::size_t index = 1; index <= count; ++index) {
        moments.push_back(((length * index + count - 1) / count - below(length / count / 2 + 1)) * unit);
      }
    };
    spread(left - in_rounds, end.rows, 1);
    spread(in_rounds, end.rounds, Moment::round_rows);
    return moments;
  }

  launch::Fault choose_victim(const ShardLayout& layout, std::uint64_t moment) {
    planner::Options options = layout.options;
    options.recoverable = true;
    std::vector<plan::Location> locations = job_.plan(runs_.bindings().sources, std::move(options)).locations;
    std::erase_if(locations, [](const plan::Location& location) { return location.shards == 0; });
    const plan::Location& location = locations.at(below(locations.size()));
    return {
        .target = location.name, .member = below(location.members), .rows = moment, .shard = below(location.shards)};
  }

  /// All the launches of a pass have the same splits, which are small enough for its crashes to fall between.
  [[nodiscard]] io::Bindings bindings_for(const std::vector<std::uint64_t>& moments) const {
    io::Bindings bindings = runs_.bindings();
    bindings.round_rows = Moment::round_rows;
    launch::FaultSchedule schedule;
    for (const std::uint64_t moment : moments) schedule.add({.target = {}, .rows = moment});
    schedule.fit_splits(bindings);
    return bindings;
  }

  const ShardLayout& next_layout() {
    if (layouts_.size() > 1) layout_ = (layout_ + 1 + below(layouts_.size() - 1)) % layouts_.size();
    return layouts_[layout_];
  }

  /// Gives how far the job went.
  Moment pass(const std::vector<std::uint64_t>& moments) {
    const io::Bindings bindings = bindings_for(moments);
    for (std::size_t crashes = 0;; ++crashes) {
      const ShardLayout& layout = next_layout();
      const std::string name = fmt::format(
          "{}, {}", layout.name, crashes == 0 ? "with checkpoints" : "resumed after " + counted_crashes(crashes));
      const launch::Fault fault = choose_victim(layout, crashes < moments.size() ? moments[crashes] : Moment::never);
      const Runs::LegEnd end = runs_.run_leg({layout, name, fault, crashes != 0, bindings});
      if (end.fault.struck) announce(layout, end.fault);
      if (!end.agreement) continue;
      agreement_ = *end.agreement;
      const Moment reached = Moment::of(end.fault.rows_read);
      if (crashes < moments.size() && !end.fault.struck) {
        print(fmt::format("crash {} did not strike, since the job ended after {}\n", struck_ + 1, reached.text()));
      }
      return reached;
    }
  }

  void announce(const ShardLayout& layout, const launch::FaultOutcome& crash) {
    const std::string checkpoint =
        crash.checkpoint_rows == 0 ? "" : ", with a checkpoint at " + Moment::of(crash.checkpoint_rows).text();
    print(fmt::format("crash {}, at {}: killed {} after {}{}\n", ++struck_, layout.name, crash.victim,
                      Moment::of(crash.rows_read).text(), checkpoint));
  }

  std::size_t count_;
  const std::vector<ShardLayout>& layouts_;
  api::JobBuilder& job_;
  Runs& runs_;
  std::mt19937_64 random_;
  std::size_t layout_ = 0;
  std::size_t struck_ = 0;
  std::string agreement_;  ///< Of the last pass.
};

std::uint64_t parse_seed(const std::string& text) {
  std::uint64_t seed = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, seed);
  if (error == std::errc() && end == last) return seed;
  throw ProgramError(fmt::format("error: --seed takes a whole number from 0 to {}, not `{}`",
                                 std::numeric_limits<std::uint64_t>::max(), text));
}

}  // namespace

std::optional<Crashes> Crashes::of(const Arguments& arguments) {
  if (!arguments.crashes) return std::nullopt;
  return Crashes{parse_count("--crashes", *arguments.crashes, max_crashes),
                 arguments.seed ? parse_seed(*arguments.seed) : std::random_device()()};
}

std::string counted_crashes(std::size_t count) { return fmt::format("{} crash{}", count, count == 1 ? "" : "es"); }

std::string survive_crashes(const Crashes& crashes, const std::vector<ShardLayout>& layouts, api::JobBuilder& job,
                            Runs& runs) {
  print(fmt::format("The seed of the crashes is {}\n", crashes.seed));
  try {
    return fmt::format("{}, with --seed {}", CrashTest(crashes, layouts, job, runs).run(), crashes.seed);
  } catch (const launch::Aborted&) {
    throw;
  } catch (const RunError& error) {
    std::string message = error.what();
    if (!message.ends_with('\n')) message += '\n';
    throw RunError(fmt::format("{}To repeat it, run the same command with --crashes {} --seed {}", message,
                               crashes.count, crashes.seed));
  }
}

}  // namespace cleave::cli
