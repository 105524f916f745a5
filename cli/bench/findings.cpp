// Each rule looks for one cause in the figures of the largest count. docs/sharding.md lists the thresholds.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/bench/analysis.hpp"
#include "cli/bench/contention.hpp"
#include "cli/bench/tables.hpp"
#include "cli/bench/wording.hpp"

namespace cleave::bench {
namespace {

/// Below this, starting and connecting the processes is too much of a run for its times to show anything else.
constexpr double shortest_telling_seconds = 0.2;
/// A load this many times the even one is uneven.
constexpr double uneven = 1.25;
constexpr std::uint64_t fewest_telling_rows = 1000;
/// A process with this part of the busiest one's CPU time is about to hold the job back too.
constexpr double nearly_busiest = 0.8;

double seconds_in(const Stage& stage) { return std::reduce(stage.cpu_seconds.begin(), stage.cpu_seconds.end()); }

class Inquiry {
 public:
  Inquiry(const Measurements& measured, const std::vector<Summary>& summaries)
      : measured_(measured),
        trial_(measured.trials.back()),
        summary_(summaries.back()),
        busy_(is_busy(measured.trials)),
        first_seconds_(busy_ ? summaries.front().seconds_by_cpu : summaries.front().median_seconds),
        timed_(std::max(first_seconds_, summaries.front().busiest_cpu_seconds) >= shortest_telling_seconds),
        at_(fmt::format("At {}", counted(trial_.shards, "shard"))) {
    for (const Shard& worker : trial_.workers) cpu_seconds_ += worker.cpu_seconds;
    for (const Exchange& exchange : trial_.exchanges) exchanged_bytes_ += exchange.bytes;
    for (const Exchange& exchange : trial_.exchanges) hot_key(exchange);
    for (const Exchange& exchange : trial_.exchanges) uneven_member(exchange);
    timed_ ? look_at_times() : too_short();
    if (busy_) add(Cause::BusyMachine, "{}", explain_busy_machine(measured.trials));
  }

  std::vector<Finding> take() { return std::move(findings_); }

 private:
  template <class... Values>
  void add(Cause cause, fmt::format_string<Values...> sentence, Values&&... values) {
    findings_.push_back({cause, printable(fmt::format(sentence, std::forward<Values>(values)...))});
  }

  void look_at_times() {
    single_shard();
    launcher();
    network();
    other_location();
    exchanging();
    if (findings_.empty()) heaviest_stage();
    cores();
  }

  void too_short() {
    add(Cause::TooShort,
        "The job takes {} at {}, which is too short to tell what limits it: starting the processes is much of that. "
        "Measure it on more rows.",
        format_seconds(first_seconds_), counted(measured_.trials.front().shards, "shard"));
  }

  [[nodiscard]] bool is_sharded(const std::string& location) const {
    return std::ranges::any_of(trial_.workers,
                               [&](const Shard& worker) { return worker.location == location && worker.shard > 0; });
  }

  /// Uneven rows cost nothing if they are few, unless each takes much work.
  [[nodiscard]] bool matters(const Exchange& exchange) const {
    const std::uint64_t rows = total_rows(exchange);
    if (rows >= fewest_telling_rows && rows * 10 >= trial_.rows) return true;
    if (!timed_ || exchange.combined) return false;
    std::vector<double> loads;
    for (const Shard& worker : trial_.workers) {
      if (worker.location == exchange.to) loads.push_back(worker.cpu_seconds);
    }
    const double mean = std::reduce(loads.begin(), loads.end()) / static_cast<double>(loads.size());
    return loads.at(std::ranges::max_element(exchange.rows) - exchange.rows.begin()) >= uneven * mean;
  }

  void hot_key(const Exchange& exchange) {
    if (exchange.hot_keys.empty() || !is_sharded(exchange.to) || !matters(exchange)) return;
    const double even = 1 / static_cast<double>(exchange.rows.size());
    const HotKey& hottest = exchange.hot_keys.front();
    if (busiest_share(exchange) < uneven * even || exchange.pinned_share < even / 2) return;
    add(Cause::HotKey,
        "Hot key: {} has {} of the rows that line {} shards by {}. {} one shard gets {} of them, where {} would be "
        "even. That step needs all of a key's rows on one shard, so more shards will not make it faster.",
        printable(hottest.value, longest_key), format_share(hottest.share), exchange.line,
        fmt::join(exchange.key, ", "), at_, format_share(busiest_share(exchange)), format_share(even));
  }

  void uneven_member(const Exchange& exchange) {
    const std::vector<double> shares = member_shares(exchange);
    if (shares.empty() || !matters(exchange)) return;
    const double even = 1 / static_cast<double>(shares.size());
    const auto most = std::ranges::max_element(shares);
    if (*most < uneven * even) return;
    add(Cause::UnevenMember,
        "Uneven member: {0}[{1}] gets {2} of the rows that line {3} sends to {0}, where {4} would be even. The "
        "program decides that, and every member has the same number of shards, so the others' have less to do.",
        exchange.to, most - shares.begin(), format_share(*most), exchange.line, format_share(even));
  }

  [[nodiscard]] std::size_t busiest_worker() const {
    return std::ranges::max_element(trial_.workers, {}, &Shard::cpu_seconds) - trial_.workers.begin();
  }

  void single_shard() {
    const std::size_t worker = busiest_worker();
    if (!is_sharded(trial_.workers[worker].location)) return;
    const Stage* heaviest = nullptr;
    double seconds = 0;
    for (const Stage& stage : trial_.stages) {
      if (stage.why_single.empty()) continue;
      seconds += stage.cpu_seconds[worker];
      if (heaviest == nullptr || stage.cpu_seconds[worker] > heaviest->cpu_seconds[worker]) heaviest = &stage;
    }
    if (heaviest == nullptr || seconds < summary_.busiest_cpu_seconds / 4) return;
    add(Cause::SingleShard,
        "Line {} ({}) cannot be sharded: {}. {} the work that stays on that shard takes {}, which is {} of its CPU "
        "time, and no count shortens it. Give it a key, or reduce the rows before it.",
        heaviest->line, heaviest->title, heaviest->why_single, at_, format_seconds(seconds),
        format_share(seconds / trial_.workers[worker].cpu_seconds));
  }

  void launcher() {
    if (trial_.launcher_cpu_seconds < nearly_busiest * summary_.busiest_cpu_seconds) return;
    add(Cause::Launcher, "The launcher is a limit. {} it uses {} of CPU time, and the busiest shard {}. {}.", at_,
        format_seconds(trial_.launcher_cpu_seconds), format_seconds(trial_.workers[busiest_worker()].cpu_seconds),
        explain_launcher(trial_));
  }

  /// Waiting is blamed on the network only if every shard had a core, and enough bytes moved to fill a slow link.
  void network() {
    constexpr double slow_link_bytes_per_second = 5e6;
    if (!measured_.on_hosts || summary_.projection || busy_) return;
    const std::uint64_t bytes = exchanged_bytes_ + trial_.relayed_bytes;
    const double rate = static_cast<double>(bytes) / summary_.median_seconds;
    const double busy = summary_.busiest_cpu_seconds / summary_.median_seconds;
    if (busy > 0.5 || rate < slow_link_bytes_per_second) return;
    add(Cause::Network,
        "The network is the likely limit. {} even the busiest process waits {} of the time, while {} move between "
        "processes at {} a second: {} in exchanges, and {} through the launcher.",
        at_, format_share(1 - busy), format_bytes(bytes), format_bytes(static_cast<std::uint64_t>(rate)),
        format_bytes(exchanged_bytes_), format_bytes(trial_.relayed_bytes));
  }

  void other_location() {
    if (measured_.location.empty()) return;
    const Shard& busiest = trial_.workers[busiest_worker()];
    double varied = 0;
    for (const Shard& worker : trial_.workers) {
      if (worker.location == measured_.location) varied = std::max(varied, worker.cpu_seconds);
    }
    if (busiest.cpu_seconds < uneven * varied || busiest.cpu_seconds < summary_.busiest_cpu_seconds) return;
    add(Cause::OtherLocation,
        "{0} of {1}, the limit is location {2}: a shard there uses {3} of CPU time, and none of {1} more than {4}. "
        "Vary the count of {2} next.",
        at_, measured_.location, busiest.location, format_seconds(busiest.cpu_seconds), format_seconds(varied));
  }

  void exchanging() {
    double seconds = 0;
    for (const Stage& stage : trial_.stages) seconds += stage.work == Work::Exchanging ? seconds_in(stage) : 0;
    if (exchanged_bytes_ == 0 || seconds <= cpu_seconds_ / 3) return;
    const Exchange& largest = *std::ranges::max_element(trial_.exchanges, {}, &Exchange::bytes);
    add(Cause::Exchange,
        "{} exchanges take {} of the shards' CPU time. The largest, for line {}, moves {} between processes. Filter "
        "rows or drop columns before it.",
        at_, format_share(seconds / cpu_seconds_), largest.line, format_bytes(largest.bytes));
  }

  void heaviest_stage() {
    if (trial_.stages.empty()) return;
    const Stage& stage = *std::ranges::max_element(trial_.stages, {}, seconds_in);
    if (seconds_in(stage) <= cpu_seconds_ / 3) return;
    const bool reads = stage.work == Work::Reading;
    add(reads ? Cause::Reading : Cause::Computing, "{} {} on line {} ({}) takes {} of the shards' CPU time.", at_,
        reads ? "reading and parsing" : "the stage", stage.line, stage.title,
        format_share(seconds_in(stage) / cpu_seconds_));
  }

  void cores() {
    if (!summary_.projection) return;
    add(Cause::Cores,
        "{}, {} workers share {}. With a core for each process, a projection from the busiest one's CPU time gives {}, "
        "a speed-up of {}.",
        at_, trial_.workers.size(), describe_cores(measured_), format_seconds(summary_.projection->seconds),
        format_speedup(summary_.projection->speedup));
  }

  const Measurements& measured_;
  const Trial& trial_;
  const Summary& summary_;
  bool busy_;
  double first_seconds_;  ///< Of the smallest count.
  bool timed_;
  std::string at_;
  double cpu_seconds_ = 0;
  std::uint64_t exchanged_bytes_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

// Merging is timed. Reading is what else the launcher can have done with the rows that it carried.
std::string explain_launcher(const Trial& trial) {
  constexpr std::uint64_t fewest_bytes = 100'000;
  if (trial.relayed_bytes < fewest_bytes) {
    return "It carries few rows, so that goes to starting and steering the workers, and grows with their number";
  }
  return fmt::format(
      "It carries {} of rows, {}", format_bytes(trial.relayed_bytes),
      trial.merging_cpu_seconds >= 0.3 * trial.launcher_cpu_seconds
          ? "mostly output that it puts in order. Shards write a file themselves if they share its folder"
          : "mostly input that it hands out. Shards read a plain UTF-8 file themselves if they share it");
}

std::vector<Finding> find_causes(const Measurements& measured, const std::vector<Summary>& summaries) {
  return Inquiry(measured, summaries).take();
}

}  // namespace cleave::bench
