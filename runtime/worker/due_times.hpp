#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/worker/shard.hpp"
#include "runtime/worker/watermark_paths.hpp"

namespace cleave::worker {

/// Tells the coordinator when the inputs that follow the clock must next move on for this worker's tasks. It changes
/// only when results appear, and never what they are.
class DueTimes {
 public:
  explicit DueTimes(Shard& shard);

  /// Whether any input follows the clock.
  [[nodiscard]] bool is_needed() const { return !reads_.empty(); }
  /// The stage has something to do once that column of its port has this watermark.
  void await(plan::StageId stage, std::size_t port, std::size_t column, std::int64_t watermark);
  /// The same for the spans of a loop.
  void await_span(std::size_t loop, std::int64_t watermark);
  /// Once every task has said what it awaits. False if the coordinator knows that already.
  bool report();

 private:
  struct Wait {
    WatermarkPaths::Place place;
    std::int64_t watermark = 0;
    bool operator==(const Wait&) const = default;
  };
  struct Read {
    plan::StageId stage = 0;
    std::vector<std::int64_t> reported{};
  };

  const plan::Plan& plan_;
  Shard& shard_;
  WatermarkPaths paths_;
  std::vector<Read> reads_;
  std::vector<Wait> waits_;
  std::vector<Wait> reported_;
};

}  // namespace cleave::worker
