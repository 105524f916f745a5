#pragma once

#include <cstdint>
#include <optional>

#include "runtime/worker/shard.hpp"

namespace cleave::worker {

/// Chooses the span of each round of a loop over spans, from the fold of the votes, and so alike on every worker.
///
/// While no span is due the workers vote again. One that has the lowest watermark does so only when that has risen, so
/// an idle loop sends nothing.
class SpanStepper {
 public:
  enum class Verdict : std::uint8_t { Run, Wait, End, Cut, Endless };

  SpanStepper(const plan::LoopSummary& loop, Rounds& rounds) : loop_(loop), rounds_(rounds) {}

  /// Before the first vote of each run of the loop. A mark that has `started` is that of a checkpoint.
  void start(std::int64_t begin, std::int64_t end, const LoopMark& mark);
  /// A signal has stopped the job's live inputs.
  void drain() { drains_ = true; }

  /// Puts this shard's news into its vote. False if they could not change the last verdict.
  bool fill_vote();
  Verdict judge(const message::Vote& all);

  /// After Run, the span to run. No later round has an earlier one.
  [[nodiscard]] std::int64_t earliest() const { return earliest_; }
  /// After Wait, the span that will run as soon as it has passed, if one is known.
  [[nodiscard]] std::optional<std::int64_t> due() const { return due_; }
  /// Once this shard has done its part of a round.
  [[nodiscard]] LoopMark mark() const { return {true, following_, rounds_.vote.goes_on, quiet_rounds_}; }

 private:
  Verdict judge_timer(const SpanNews& news);

  const plan::LoopSummary& loop_;
  Rounds& rounds_;
  std::int64_t end_ = 0;
  std::int64_t following_ = 0;  ///< The span after that of the last round.
  std::int64_t earliest_ = 0;
  std::uint64_t quiet_rounds_ = 0;       ///< Since the last that had rows.
  std::optional<std::int64_t> awaited_;  ///< After Wait, the earliest span that was still open.
  std::optional<std::int64_t> due_;
  bool has_seen_end_ = false;
  bool drains_ = false;
};

}  // namespace cleave::worker
