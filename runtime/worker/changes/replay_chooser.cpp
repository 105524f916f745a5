#include "runtime/worker/changes/replay_chooser.hpp"

#include <algorithm>
#include <utility>

namespace cleave::worker {

void ReplayChooser::note_round(const RoundCost& cost) {
  // So many changes cost little more than any round does.
  constexpr double free_changes = 64;
  const auto rows = static_cast<double>(cost.carried);
  const double by_changes = cost_of_change * std::max(static_cast<double>(cost.changed) - free_changes, 0.0);
  // A change may cost twice as much as is assumed, so it must seem to be that much cheaper.
  const double waste = replays_ ? rows - 2 * by_changes : by_changes - rows;
  wasted_ = std::max(wasted_ + waste, 0.0);
  const double bearable = std::exchange(is_first_, false) ? 0 : cost_of_change * rows;
  if (waste < 0 || wasted_ < bearable) return;
  replays_ = !replays_;
  wasted_ = 0;
}

}  // namespace cleave::worker
