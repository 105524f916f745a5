#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::worker {

/// Follows an input's watermark through a plan's flows, as if no rows and no other input held it back.
class WatermarkPaths {
 public:
  /// A column that a stage emits.
  struct Place {
    plan::StageId stage = 0;
    std::size_t column = 0;
    bool operator==(const Place&) const = default;
  };
  /// Where a search looks. The calendar's steps have no value far outside the default.
  struct Bounds {
    std::int64_t low = 0;
    std::int64_t high = 253'402'300'800'000'000;  ///< The year 10000.
  };

  /// The plan must outlive it.
  explicit WatermarkPaths(const plan::Plan& plan);

  [[nodiscard]] Place place_of(plan::StageId stage, std::size_t port, std::size_t column) const;
  /// The column that a loop's rounds wait for.
  [[nodiscard]] std::optional<Place> spans_of(std::size_t loop) const { return spans_[loop]; }

  /// The watermark at a place if that of the Read stage is this. Nothing if the input has no part in it.
  std::optional<std::int64_t> follow(plan::StageId read, std::int64_t watermark, Place place);
  /// The least watermark of the Read stage that gives a place this one.
  std::optional<std::int64_t> least_that_meets(plan::StageId read, Place place, std::int64_t wanted, Bounds bounds);

 private:
  [[nodiscard]] std::optional<std::int64_t> known(Place place) const;

  const plan::Plan& plan_;
  std::vector<std::optional<Place>> spans_;                      ///< By loop.
  std::vector<std::vector<std::optional<std::int64_t>>> flows_;  ///< What `follow` has found, by stage and flow.
};

}  // namespace cleave::worker
