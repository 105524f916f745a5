#include "runtime/worker/hot_keys/splitter.hpp"

#include <variant>
#include <vector>

namespace cleave::worker {
namespace {

/// An answer comes only once the right side has ended, and a sender that waits for one can stall a source that the
/// right side needs. In a job with checkpoints, every row goes to the owner of its key, where a restore would put it.
bool may_wait_for_answers(const plan::Plan& plan, const Topology& topology, plan::StageId exchange) {
  return !plan.recoverable && topology.can_hold_back(plan.stages[exchange].inputs[0].stage);
}

}  // namespace

HotKeySplitter::HotKeySplitter(Shard& shard, plan::StageId id, Task& sender, const Topology& topology)
    : shard_(shard),
      sender_(sender),
      exchange_(std::get<plan::Exchange>(shard.plan.stages[id].action)),
      finder_(shard.shards(), shard.bindings.batch_rows.value_or(columns::batch_rows)) {
  for (plan::StageId reader = id + 1; reader < shard.plan.stages.size(); ++reader) {
    const std::vector<plan::Port>& inputs = shard.plan.stages[reader].inputs;
    if (inputs.size() != 2) continue;
    if (inputs[0].stage == id && may_wait_for_answers(shard.plan, topology, id)) {
      answers_ = BorrowedAnswers::of(shard, reader);
    }
    if (inputs[1].stage != id) continue;
    repeats_.emplace(shard.plan.stages[id].fields.size(), shard.shards(),
                     shard.bindings.batch_rows.value_or(columns::batch_rows));
  }
}

void HotKeySplitter::observe(const columns::Batch& batch) {
  // Where each key comes in one long run, each looks hot for a while, and is not worth the wait.
  constexpr std::size_t questions_for_each_shard = 8;
  if (!answers_) return;
  for (const std::uint32_t found : finder_.observe(answers_->keys_of(batch))) {
    const columns::Batch row = columns::slice(batch, found, 1);
    const std::size_t owner = owner_of(row);
    if (owner == shard_.worker_id.shard || !answers_->ask(owner, row, sender_)) continue;
    if (++questions_ % (questions_for_each_shard * shard_.shards()) == 0) finder_.grow_wary();
  }
}

std::size_t HotKeySplitter::owner_of(const columns::Batch& row) {
  std::vector<columns::Column> key;
  key.reserve(exchange_.key.size());
  for (const std::size_t column : exchange_.key) key.push_back(row.columns[column]);
  std::uint64_t hash = 0;
  router_.hash(key, {&hash, 1});
  return columns::shard_of_hash(hash, shard_.shards());
}

void HotKeySplitter::drop_repeats(std::span<columns::Batch> batches) {
  if (!repeats_) return;
  for (columns::Batch& batch : batches) repeats_->take_from(batch);
}

void HotKeySplitter::keep_hot(const columns::Batch& batch, std::span<std::uint32_t> receivers) {
  if (!answers_ || !finder_.has_any()) return;
  const auto own = static_cast<std::uint32_t>(shard_.worker_id.shard);
  for (const std::uint32_t row : answers_->claim(batch)) receivers[row] = own;
}

}  // namespace cleave::worker
