// The busiest worker's CPU time is taken apart, and its largest part that more slots would not cure is named.
// docs/sharding.md lists the thresholds.

#include "cli/bench/slots/limit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "cli/bench/analysis.hpp"
#include "cli/bench/wording.hpp"

namespace cleave::bench {
namespace {

using Kind = Limit::Kind;

/// A part is the limit if it is so much of the busiest worker's CPU time.
constexpr double telling_part = 1.0 / 3;
constexpr double telling_excess = 0.25;
/// Each worker adds to the launcher's time, so the best split may leave slots unused and the launcher just behind.
constexpr double launcher_close_behind = 0.8;

class LimitFinder {
 public:
  LimitFinder(const SlotMeasurements& measured, const Predictor& predictor, const Prediction& chosen)
      : chosen_(chosen),
        claim_(measured.request.claims[chosen.busiest_claim()]),
        shards_(chosen.split[chosen.busiest_claim()]),
        spare_(measured.request.slots - chosen.workers),
        parts_(predictor.break_down(chosen.split, chosen.busiest_claim())),
        trial_(measured.trials[parts_.trial]),
        seconds_(std::max(parts_.load.seconds + parts_.unexplained_seconds, least_cpu_seconds)) {}

  Limit run() && {
    const double worker = chosen_.seconds[chosen_.busiest_claim()];
    const bool could_grow = spare_ >= claim_.members && shards_ < claim_.most;
    if (chosen_.launcher_seconds >= (could_grow ? launcher_close_behind : 1) * worker) return launcher(worker);
    serial_stage();
    hot_key();
    uneven_member();
    uneven_shards();
    exchange();
    if (largest_part_ == 0) divisible();
    return std::move(limit_);
  }

 private:
  template <class... Values>
  void name(Kind kind, std::size_t line, fmt::format_string<Values...> sentence, Values&&... values) {
    limit_ = {kind, claim_.location, line, printable(fmt::format(sentence, std::forward<Values>(values)...))};
  }

  bool is_largest(double part, double least = telling_part) {
    if (part < least || part <= largest_part_) return false;
    largest_part_ = part;
    return true;
  }

  /// The part of the worker's time that is pinned in gathered stages, or in the others, and the heaviest of them.
  [[nodiscard]] std::pair<double, const Stage*> pinned(bool gathered) const {
    double seconds = 0;
    double most = 0;
    const Stage* heaviest = nullptr;
    for (std::size_t at = 0; at < trial_.stages.size(); ++at) {
      if (trial_.stages[at].why_single.empty() == gathered) continue;
      const double its = parts_.load.pinned_seconds[at];
      seconds += its;
      if (its > most) heaviest = &trial_.stages[at];
      most = std::max(most, its);
    }
    return {seconds / seconds_, heaviest};
  }

  [[nodiscard]] Limit launcher(double worker) const {
    return {.kind = Kind::Launcher,
            .sentence = fmt::format("The launcher would use {} of CPU time, and the busiest worker {}. {}.",
                                    format_seconds(chosen_.launcher_seconds), format_seconds(worker),
                                    explain_launcher(trial_))};
  }

  void serial_stage() {
    const auto [part, stage] = pinned(true);
    if (!is_largest(part)) return;
    name(Kind::SerialStage, stage->line,
         "A serial stage: line {} ({}) cannot be sharded: {}. Such work is {} of the busiest worker's CPU time, at {}, "
         "and no count shortens it. Give it a key, or reduce the rows before it.",
         stage->line, stage->title, stage->why_single, format_share(part), claim_.location);
  }

  void hot_key() {
    const auto [part, stage] = pinned(false);
    if (stage == nullptr || !stage->placed_by) return;
    const Exchange& feeding = trial_.exchanges[*stage->placed_by];
    if (feeding.hot_keys.empty() || !is_largest(part)) return;
    const HotKey& key = feeding.hot_keys.front();
    name(Kind::HotKey, feeding.line,
         "The hottest key: {} has {} of the rows that line {} shards by {}. They stay on one shard of {}, and are {} "
         "of its CPU time, which more slots cannot share.",
         printable(key.value, longest_key), format_share(key.share), feeding.line, fmt::join(feeding.key, ", "),
         claim_.location, format_share(part));
  }

  void uneven_member() {
    const Load& load = parts_.load;
    if (!is_largest((load.seconds - load.mean_member_seconds) / seconds_, telling_excess)) return;
    name(Kind::UnevenMember, 0,
         "An uneven member: a shard of {}[{}] works {:.1f} times as long as the mean of the {} members, and all get "
         "the same count. Send the rows to the members more evenly.",
         claim_.location, load.member, load.seconds / load.mean_member_seconds, claim_.members);
  }

  void uneven_shards() {
    if (!is_largest(parts_.unexplained_seconds / seconds_)) return;
    name(
        Kind::UnevenShards, 0,
        "Uneven shards: {} of the CPU time of the busiest worker, at {}, did not divide among the shards. Its rows may "
        "come in too few pieces, as a small file's do, or a few of them may be most of the work.",
        format_share(parts_.unexplained_seconds / seconds_), claim_.location);
  }

  /// Exchanges and pinned work overlap, and the latter is the deeper cause.
  void exchange() {
    const double part = (parts_.load.exchange_seconds + parts_.load.encryption_seconds) / seconds_;
    const auto seconds_here = [&](const Stage& stage) {
      double seconds = 0;
      for (std::size_t worker = 0; worker < trial_.workers.size(); ++worker) {
        if (trial_.workers[worker].location == claim_.location) seconds += stage.cpu_seconds[worker];
      }
      return stage.work == Work::Exchanging ? seconds : -1;
    };
    if (largest_part_ > 0 || !is_largest(part)) return;
    const Stage& stage = *std::ranges::max_element(trial_.stages, {}, seconds_here);
    name(Kind::Exchange, stage.line,
         "An exchange: moving rows is {} of the CPU time of the busiest worker, at {}. The dearest exchange there, for "
         "line {}, moves {} between processes. Filter rows or drop columns before it.",
         format_share(part), claim_.location, stage.line, format_bytes(stage.bytes));
  }

  void divisible() {
    if (shards_ < claim_.most) {
      name(Kind::Slots, 0, "The slots: the busiest worker is at {}, whose work would divide further. {}",
           claim_.location,
           spare_ >= claim_.members ? "The spare slots would gain too little."
                                    : fmt::format("Another shard there takes {}.", counted(claim_.members, "slot")));
    } else {
      name(Kind::Count, 0,
           "The count of {}: the busiest worker is there, and --shards or the hosts' `runs=` keep it to {}.",
           claim_.location, counted(shards_, "shard"));
    }
  }

  const Prediction& chosen_;
  const Claim& claim_;  ///< That of the busiest worker.
  std::size_t shards_;
  std::size_t spare_;
  Breakdown parts_;
  const Trial& trial_;
  double seconds_;
  double largest_part_ = 0;
  Limit limit_;
};

}  // namespace

const char* name_of(Kind kind) {
  switch (kind) {
    case Kind::Count: return "count";
    case Kind::HotKey: return "hot_key";
    case Kind::UnevenMember: return "uneven_member";
    case Kind::UnevenShards: return "uneven_shards";
    case Kind::SerialStage: return "serial_stage";
    case Kind::Exchange: return "exchange";
    case Kind::Launcher: return "launcher";
    case Kind::Slots: break;
  }
  return "slots";
}

Limit find_limit(const SlotMeasurements& measured, const Predictor& predictor, const Prediction& chosen) {
  return LimitFinder(measured, predictor, chosen).run();
}

}  // namespace cleave::bench
