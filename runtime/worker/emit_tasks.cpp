// The two halves of `emit`: one collects a round's rows inside the loop, and the other passes them on outside it.

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

/// It applies no back-pressure, so a round ends whatever becomes of the readers.
class CollectTask final : public Task {
 public:
  CollectTask(Shard& shard, plan::StageId id, std::size_t loop, Emitted& stream)
      : Task(shard, id, loop), rounds_(shard.loops[loop]), stream_(stream) {}

 private:
  bool step() override {
    if (peek(0) == nullptr) return false;
    Item item = pop(0);
    if (const auto* ending = std::get_if<Ending>(&item)) {
      rounds_.vote.cut |= *ending == Ending::Cut;
      push_ending(*ending);
    } else if (std::holds_alternative<columns::Batch>(item)) {
      stream_.made.push_back(std::move(item));
    }
    return true;
  }

  Rounds& rounds_;
  Emitted& stream_;
};

class ReleaseTask final : public Task {
 public:
  ReleaseTask(Shard& shard, plan::StageId id, Rounds& rounds, Emitted& stream)
      : Task(shard, id), left_(rounds), stream_(stream) {
    rounds.leavers.push_back(this);
    stream.reader = this;
    stream.stage = id;
  }

  /// A checkpoint counts the round that has just been done as over, so its rows are saved too.
  void save(Snapshot& snapshot) override {
    const auto save_item = [&](const Item& item) {
      if (const auto* batch = std::get_if<columns::Batch>(&item)) save_unemitted(snapshot, *batch);
    };
    for (const Item& item : stream_.released) save_item(item);
    for (const Item& item : stream_.made) save_item(item);
  }

 private:
  bool step() override {
    if (stream_.released.empty()) {
      if (ended() || !left_.ending) return false;
      push_ending(*left_.ending);
      return true;
    }
    if (auto* batch = std::get_if<columns::Batch>(&stream_.released.front())) {
      if (!has_room()) return false;
      push(std::move(*batch));
    } else if (const auto* watermark = std::get_if<Watermark>(&stream_.released.front())) {
      if (!stage_.watermarks.empty()) push_watermark(0, watermark->time);
    } else {
      push_frontier(std::move(std::get<Frontier>(stream_.released.front()).bytes));
    }
    stream_.released.pop_front();
    return true;
  }

  Rounds& left_;
  Emitted& stream_;
};

}  // namespace

TaskPair make_tasks(const plan::Emit& /*emit*/, Shard& shard, plan::StageId id) {
  const std::size_t loop = shard.plan.stages[shard.plan.stages[id].inputs[0].stage].loop.value();
  Emitted& stream = shard.loops[loop].emitted.emplace_back();
  return {std::make_unique<CollectTask>(shard, id, loop, stream),
          std::make_unique<ReleaseTask>(shard, id, shard.loops[loop], stream)};
}

TaskPair make_tasks(const plan::EmitThrough& emit, Shard& shard, plan::StageId id) {
  const std::size_t body = shard.plan.stages[id].loop.value();
  Rounds& first_body = shard.loops[shard.plan.loops[body].changes.value().of];
  return {std::make_unique<CollectTask>(shard, id, body,
                                        *std::ranges::find(first_body.emitted, emit.stage, &Emitted::stage))};
}

}  // namespace cleave::worker
