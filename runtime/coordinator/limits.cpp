#include "runtime/coordinator/limits.hpp"

#include <algorithm>

#include "planner/plan/skipping.hpp"
#include "runtime/columns/position.hpp"

namespace cleave::worker {

Limits::Limits(const plan::Plan& plan) : plan_(plan) {
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    if (std::holds_alternative<plan::Limit>(plan.stages[id].action)) progress_[id] = {id};
  }
}

std::vector<plan::StageId> Limits::upstream_of(plan::StageId limit) const {
  std::vector<plan::StageId> stages;
  for (plan::StageId id = limit; id != plan_.stages[limit].origin;)
    stages.push_back(id = plan_.stages[id].inputs[0].stage);
  return stages;
}

std::int64_t Limits::needed_below(plan::StageId source) const {
  std::int64_t bound = std::numeric_limits<std::int64_t>::max();
  for (const auto& [limit, progress] : progress_) {
    if (plan_.stages[limit].origin == source) bound = std::min(bound, progress.needed_below);
  }
  return bound;
}

std::optional<std::string> Limits::counts_below(plan::StageId stage) const {
  using enum message::LimitState;
  std::optional<std::string> bound;
  for (const auto& [limit, progress] : progress_) {
    if (progress.state == Short || !plan::is_before_limit(plan_, stage, limit)) continue;
    // Until it has first reported, nothing is known, and the positions of a range may be negative.
    const std::string passed = progress.needed_below == 0 ? "" : columns::position_bytes(progress.needed_below);
    const std::string& own = progress.state == Reached ? progress.last_taken : passed;
    if (!bound || own < *bound) bound = own;
  }
  return bound;
}

bool Limits::has_final_bound(plan::StageId stage) const {
  return std::ranges::none_of(progress_, [&](const auto& entry) {
    return entry.second.state == message::LimitState::Open && plan::is_before_limit(plan_, stage, entry.first);
  });
}

/// The stages from a limit's origin to the limit form one chain, so comparing ids is enough.
bool Limits::is_before(const Failure& failure, message::LimitState state) const {
  return !failure.from_right && std::ranges::any_of(progress_, [&](const auto& entry) {
    const auto& [limit, progress] = entry;
    return progress.state == state && failure.stage < limit && failure.origin == plan_.stages[limit].origin;
  });
}

}  // namespace cleave::worker
