#pragma once

#include "runtime/worker/changes/round_cost.hpp"

namespace cleave::worker {

/// Chooses whether the steps that reduce a loop's tables get all the rows in a round, or only the changes. Every worker
/// tells it the same, and so gets the same answer.
///
/// The first round replays, and the second takes changes if there are few. From then on it turns to the other way once
/// that would have spared what the results cost to build from changes.
class ReplayChooser {
 public:
  [[nodiscard]] bool replays() const { return replays_; }
  /// `carried` has the rows of the tables, and `changed` those that the round has proposed to add or take away.
  void note_round(const RoundCost& cost);

 private:
  bool replays_ = true;
  bool is_first_ = true;
  double wasted_ = 0;
};

}  // namespace cleave::worker
