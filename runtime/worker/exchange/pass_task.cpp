#include "runtime/worker/exchange/pass_task.hpp"

#include <utility>
#include <variant>

#include "runtime/columns/merge.hpp"
#include "runtime/worker/exchange/batch_coalescer.hpp"

namespace cleave::worker {
namespace {

/// It joins small batches that have no order, and follows those that have one with a frontier.
class PassTask final : public Task {
 public:
  using Task::Task;

 private:
  bool step() override {
    const Item* const next = peek(0);
    if (next == nullptr || (std::holds_alternative<columns::Batch>(*next) && !has_room())) return false;
    std::visit(ir::Overloaded{[&](columns::Batch&& batch) { pass(std::move(batch)); },
                              [&](Frontier&& frontier) { push_frontier(std::move(frontier.bytes)); },
                              [](Watermark /*watermark*/) { throw InternalError("a watermark has entered a loop"); },
                              [&](Ending ending) {
                                push_held();
                                push_ending(ending);
                              }},
               pop(0));
    return true;
  }

  void pass(columns::Batch batch) {
    if (stage_.positioned) {
      std::string frontier = frontier_after(batch);
      push(std::move(batch));
      return push_frontier(std::move(frontier));
    }
    batch.position.reset();
    if (!BatchCoalescer::is_small(batch)) return push(std::move(batch));
    if (!small_.held().empty() && small_.held().back().uncombined != batch.uncombined) push_held();
    for (columns::Batch& joined : small_.add(std::move(batch))) push(std::move(joined));
  }

  void push_held() {
    for (columns::Batch& joined : small_.release()) push(std::move(joined));
  }

  BatchCoalescer small_;
};

}  // namespace

bool stays_on_shard(const Shard& shard, const plan::Stage& stage) {
  const auto* const exchange = std::get_if<plan::Exchange>(&stage.action);
  // A census counts the keys of every exchange.
  if (exchange == nullptr || !stage.loop || shard.shards() != 1 || shard.bindings.census) return false;
  if (!stage.watermarks.empty()) return false;
  const plan::Stage& source = shard.plan.stages[stage.inputs[0].stage];
  return stage.location == shard.worker_id.location && source.location == stage.location &&
         exchange->audience == plan::Audience::Own && !exchange->appends_sender && !exchange->extends_positions;
}

std::unique_ptr<Task> make_pass_task(Shard& shard, plan::StageId id) { return std::make_unique<PassTask>(shard, id); }

}  // namespace cleave::worker
