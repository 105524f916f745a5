#include "runtime/worker/changes/repeat_count_task.hpp"

#include <cstdint>
#include <numeric>
#include <variant>

namespace cleave::worker {
namespace {

class RepeatCountTask final : public Task {
 public:
  RepeatCountTask(Shard& shard, plan::StageId id) : Task(shard, id), body_(shard.loops[*stage_.loop]) {
    body_.keepers.push_back(this);
  }

  void release() override { rows_ = 0; }

 private:
  bool step() override {
    if (peek(0) == nullptr) return false;
    const Item item = pop(0);
    if (const auto* batch = std::get_if<columns::Batch>(&item)) {
      const auto* const weights = batch->columns.back().as<const std::int64_t>();
      rows_ = std::accumulate(weights, weights + batch->rows, rows_);
    } else if (const auto* ending = std::get_if<Ending>(&item)) {
      body_.vote.goes_on = rows_ != 0;
      body_.vote.cut |= *ending == Ending::Cut;
      push_ending(*ending);
    }
    return true;
  }

  Rounds& body_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_repeat_count_task(Shard& shard, plan::StageId id) {
  return std::make_unique<RepeatCountTask>(shard, id);
}

}  // namespace cleave::worker
