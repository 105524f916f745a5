#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// Takes the sorted rows of a loop over spans, just outside it. It holds one whole span, so that a round can end while
/// the sources are paused, and takes no more: that is the loop's back-pressure.
class SpanTask final : public Task {
 public:
  SpanTask(Shard& shard, plan::StageId id);

  /// First takes what has arrived.
  SpanNews news();
  /// The next rows of the earliest span, if it has this start.
  std::optional<columns::Batch> take(std::int64_t start);
  /// All else that enters the loop has done so. Until then it may not hold back a source, which that may share.
  void hold_back() { holds_back_ = true; }

  void restart() override;
  void release() override;
  void save(Snapshot& snapshot) override;

 private:
  bool step() override;
  [[nodiscard]] bool wants(std::size_t /*port*/) const override { return holds_back_; }
  [[nodiscard]] bool has_whole_span() const;
  void take_item(Item item);

  Rounds& loop_;
  std::int64_t end_of_time_;  ///< No span starts here or later.
  std::deque<columns::Batch> rows_;
  SpanNews news_{.open = earliest_time};
  bool holds_back_ = false;
  bool is_unwanted_ = false;  ///< The loop has ended, so what still comes is thrown away.
};

}  // namespace cleave::worker
