#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/coordinator/failures.hpp"
#include "runtime/worker/messages.hpp"

namespace cleave::worker {

/// Tracks the progress of each plan::Limit, a `take` that stops its source. Shards read ahead of a limit, so a failure
/// or a dropped row upstream of one counts only once the limit has reported that it needs the rows that far.
class Limits {
 public:
  explicit Limits(const plan::Plan& plan);

  void receive(const message::LimitProgress& progress) { progress_.at(progress.stage) = progress; }

  /// The stages that feed only this limit, going upstream from it to its source.
  [[nodiscard]] std::vector<plan::StageId> upstream_of(plan::StageId limit) const;
  /// The position below which a source's rows are known to count.
  [[nodiscard]] std::int64_t needed_below(plan::StageId source) const;
  /// The position bytes below which the rows that fail in a stage are known to count. Nothing if all do.
  [[nodiscard]] std::optional<std::string> counts_below(plan::StageId stage) const;
  /// Whether it has stopped rising, so that the rows above it never count.
  [[nodiscard]] bool has_final_bound(plan::StageId stage) const;
  /// Whether the failure is upstream of a limit in this state.
  [[nodiscard]] bool is_before(const Failure& failure, message::LimitState state) const;

 private:
  const plan::Plan& plan_;
  std::map<plan::StageId, message::LimitProgress> progress_;
};

}  // namespace cleave::worker
