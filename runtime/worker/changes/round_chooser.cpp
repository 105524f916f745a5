#include "runtime/worker/changes/round_chooser.hpp"

#include <algorithm>

namespace cleave::worker {
namespace {

/// A whole round of fewer rows costs little more than any round does.
constexpr double least_spared_work = 2048;
constexpr std::uint64_t rounds_between_samples = 8;
constexpr std::uint64_t first_sampled_round = 3;

}  // namespace

RoundChooser::Sampling RoundChooser::sampling() const {
  if (rounds_ % rounds_between_samples == first_sampled_round) return Sampling::Remember;
  return rounds_ % rounds_between_samples == first_sampled_round + 1 ? Sampling::Compare : Sampling::None;
}

void RoundChooser::note_whole_round(const RoundCost& cost) {
  whole_work_ = static_cast<double>(cost.work);
  indexed_work_ = std::max(indexed_work_, whole_work_);
  carried_rows_ = std::max(static_cast<double>(cost.carried), 1.0);
  if (sampling() == Sampling::Compare) changed_share_ = static_cast<double>(cost.changed) / carried_rows_;
  ++rounds_;
  const double spared_share = 1 - cost_of_change * changed_share_;
  const bool would_pay = spared_share > 0.5 && whole_work_ >= least_spared_work && !cost.lacks_room;
  wasted_ = would_pay ? wasted_ + spared_share * whole_work_ : 0;
  by_changes_ = would_pay && wasted_ >= patience_ * cost_of_change * indexed_work_;
}

void RoundChooser::note_round_by_changes(const RoundCost& cost) {
  // The first builds the indexes.
  if (rounds_ != 0) {
    rounds_ = 0;
    wasted_ = 0;
  } else {
    const double growth = std::max(static_cast<double>(cost.carried) / carried_rows_, 1.0);
    wasted_ = std::max(wasted_ + cost_of_change * static_cast<double>(cost.work) - growth * whole_work_, 0.0);
  }
  if (!cost.lacks_room && wasted_ < cost_of_change * indexed_work_) return;
  by_changes_ = false;
  changed_share_ = 1;
  wasted_ = 0;
  patience_ *= 4;
}

bool RoundChooser::prefers_changes(std::uint64_t rounds_left) const {
  return by_changes_ && (rounds_ == 0 || static_cast<double>(rounds_left) > 1.5 * cost_of_change);
}

}  // namespace cleave::worker
