#include "runtime/coordinator/failures.hpp"

#include <algorithm>
#include <tuple>
#include <variant>

namespace cleave::worker {

const Failure& earliest(const std::vector<Failure>& failures, const Topology& topology) {
  std::vector<bool> unreached(failures.size());
  for (const Failure& cause : failures) {
    const std::vector<bool> waiting = topology.waiting_for(cause.stage, cause.from_right);
    for (std::size_t other = 0; other < failures.size(); ++other) {
      // A stage reads its right side even if its left never comes, so such a failure is judged by that input.
      const Failure& failure = failures[other];
      if (waiting[failure.from_right ? topology.right_input(failure.stage) : failure.stage]) unreached[other] = true;
    }
  }
  return *std::ranges::min_element(failures, {}, [&](const Failure& failure) {
    const bool is_unreached = unreached[static_cast<std::size_t>(&failure - failures.data())];
    return std::tuple(is_unreached, failure.origin, std::string_view(failure.position), failure.span, failure.member,
                      std::string_view(failure.rank));
  });
}

plan::StageId first_reading(const plan::Plan& plan, plan::StageId stage) {
  const auto* const read = std::get_if<plan::Read>(&plan.stages[stage].action);
  if (read == nullptr || !plan.inputs[read->input].rereads) return stage;
  const auto first = std::ranges::find_if(plan.stages, [&](const plan::Stage& other) {
    const auto* const earlier = std::get_if<plan::Read>(&other.action);
    return earlier != nullptr && earlier->input == plan.inputs[read->input].rereads;
  });
  return static_cast<plan::StageId>(first - plan.stages.begin());
}

}  // namespace cleave::worker
