#include "runtime/spill/budget.hpp"

#include <algorithm>
#include <utility>

namespace cleave::spill {

Budget::Budget(std::size_t bytes, std::string folder, std::size_t stages)
    : bytes_(bytes), stages_(stages), store_(std::move(folder)) {}

std::size_t Budget::room() const {
  std::size_t allocated = 0;
  for (std::size_t stage = 0; stage < stages_; ++stage) {
    allocated += columns::memory_tracker.allocated(columns::MemoryTracker::account_of(stage));
  }
  return bytes_ - std::min(bytes_, std::max(allocated, held_));
}

/// The holders keep a share whatever else is allocated, or they would spill each row as it came.
bool Budget::is_exceeded() const { return held_ > bytes_ / 4 && room() == 0; }

void Budget::enforce() {
  if (!is_exceeded()) return;
  const columns::MemoryTracker::Account running = columns::memory_tracker.running();
  for (Claim* claim : claims_) claim->asked_ = false;
  const auto offer = [](const Claim* claim) { return claim->asked_ ? 0 : claim->held_; };
  do {
    // A holder may make and end claims as it spills.
    Claim* const largest = std::ranges::max(claims_, {}, offer);
    if (offer(largest) < piece_bytes()) break;
    columns::memory_tracker.open(largest->account_);
    const std::size_t before = held_;
    const std::size_t offered = largest->held_;
    largest->spill_();
    const bool remains = std::ranges::count(claims_, largest) != 0;
    if (held_ >= before && remains) largest->asked_ = true;
    if (wake_ && (!remains || largest->held_ < offered)) wake_();
  } while (is_exceeded());
  columns::memory_tracker.open(running);
}

std::size_t Budget::piece_bytes() const {
  return std::clamp<std::size_t>(bytes_ / 8 / fan_out(), 64, std::size_t{256} << 10);
}

std::size_t Budget::fan_out() const { return std::clamp<std::size_t>(bytes_ >> 18, 4, 32); }

Claim::Claim(Budget* budget, std::function<void()> spill) : budget_(budget), spill_(std::move(spill)) {
  if (budget_ != nullptr) budget_->claims_.push_back(this);
}

Claim::~Claim() {
  hold(0);
  if (budget_ != nullptr) std::erase(budget_->claims_, this);
}

bool Claim::must_spill() const {
  return budget_ != nullptr && budget_->is_exceeded() &&
         std::ranges::max(budget_->claims_, {}, &Claim::held)->held_ == held_;
}

}  // namespace cleave::spill
