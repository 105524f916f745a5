#include "runtime/coordinator/switchboards.hpp"

#include <utility>
#include <variant>

#include "runtime/io/connectors/tcp/switchboard.hpp"
#include "runtime/io/replies.hpp"

namespace cleave::worker {

Switchboards::Switchboards(const plan::Plan& plan, const io::Bindings& bindings) {
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    const auto* const write = std::get_if<plan::Write>(&stage.action);
    if (write == nullptr) continue;
    const io::Address sink(bindings.sinks[write->output]);
    std::shared_ptr<io::Switchboard> found = io::takes_replies(sink) ? io::Switchboard::find(sink.target()) : nullptr;
    if (!found) continue;
    if (found->is_direct() && stage.positioned &&
        std::holds_alternative<plan::Read>(plan.stages[stage.origin].action)) {
      followers_[id] = followers_[stage.origin] = found.get();
    }
    all_.push_back(std::move(found));
  }
}

io::Switchboard* Switchboards::follower_of(plan::StageId stage) const {
  const auto found = followers_.find(stage);
  return found == followers_.end() ? nullptr : found->second;
}

std::uint64_t Switchboards::dropped_replies() const {
  std::uint64_t count = 0;
  for (const std::shared_ptr<io::Switchboard>& switchboard : all_) count += switchboard->dropped();
  return count;
}

}  // namespace cleave::worker
