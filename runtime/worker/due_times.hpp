#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/worker/shard.hpp"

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
  /// A column that a stage emits.
  struct Place {
    plan::StageId stage = 0;
    std::size_t column = 0;
    bool operator==(const Place&) const = default;
  };
  struct Wait {
    Place place;
    std::int64_t watermark = 0;
    bool operator==(const Wait&) const = default;
  };
  struct Read {
    plan::StageId stage = 0;
    std::vector<std::int64_t> reported{};
  };

  [[nodiscard]] Place place_of(plan::StageId stage, std::size_t port, std::size_t column) const;
  [[nodiscard]] std::optional<std::int64_t> known(Place place) const;
  /// The watermark at a place if that of the input is this, and nothing else holds it back. Nothing if the input has no
  /// part in it.
  std::optional<std::int64_t> follow(plan::StageId read, std::int64_t watermark, Place place);
  std::optional<std::int64_t> least_that_meets(plan::StageId read, const Wait& wait);

  const plan::Plan& plan_;
  Shard& shard_;
  std::vector<Read> reads_;
  std::vector<std::optional<Place>> spans_;  ///< By loop: the column that its rounds wait for.
  std::vector<Wait> waits_;
  std::vector<Wait> reported_;
  std::vector<std::vector<std::optional<std::int64_t>>> flows_;  ///< What `follow` has found, by stage and flow.
};

}  // namespace cleave::worker
