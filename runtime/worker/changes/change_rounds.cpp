#include "runtime/worker/changes/change_rounds.hpp"

#include <algorithm>
#include <random>
#include <utility>
#include <variant>

#include "runtime/worker/changes/carried_rows.hpp"
#include "runtime/worker/task.hpp"

namespace cleave::worker {

std::unique_ptr<ChangeRounds> ChangeRounds::of(Shard& shard, std::size_t loop) {
  for (std::size_t other = 0; other < shard.plan.loops.size(); ++other) {
    const std::optional<plan::ChangeBody>& body = shard.plan.loops[other].changes;
    if (body && body->of == loop) return std::make_unique<ChangeRounds>(shard, other);
  }
  return nullptr;
}

ChangeRounds::ChangeRounds(Shard& shard, std::size_t second_body)
    : shard_(shard), second_body_(second_body), body_(shard.plan.loops[second_body].changes.value()) {
  for (plan::StageId id = 0; id < shard.plan.stages.size(); ++id) {
    const plan::Stage& stage = shard.plan.stages[id];
    if (stage.location != shard.worker_id.location || (stage.loop != body_.of && stage.loop != second_body)) continue;
    stages_.push_back(id);
    if (const auto* carry = std::get_if<plan::Carry>(&stage.action)) {
      streams_.push_back({&shard.carried[carry->slot], &stage});
    }
  }
}

bool ChangeRounds::wants_changes(std::int64_t counter, std::uint64_t rounds_left) const {
  // Only a whole round has the row that shows why a loop has not converged.
  if (has_given_up_ || (rounds_left == 1 && shard_.plan.loops[body_.of].repeats)) return false;
  if (!body_.forced) return chooser_.prefers_changes(rounds_left);
  return *body_.forced == 0 || std::mt19937_64(*body_.forced + static_cast<std::uint64_t>(counter))() % 4 != 0;
}

Rounds& ChangeRounds::choose_body(std::int64_t counter, std::uint64_t rounds_left) {
  shard_.counters[second_body_] = counter;
  if (!wants_changes(counter, rounds_left)) {
    turn_whole();
    return shard_.loops[body_.of];
  }
  if (!std::exchange(by_changes_, true)) {
    for (const Stream& stream : streams_) {
      stream.carried->by_changes = std::make_shared<CarriedRows>(*stream.carried, stream.stage->fields);
    }
  }
  return shard_.loops[second_body_];
}

RoundCost ChangeRounds::measure() {
  // About what the indexes take for each row that a stage of a whole round emits.
  constexpr std::uint64_t indexed_bytes = 32;
  std::uint64_t work = 0;
  for (const plan::StageId id : stages_) work += shard_.mailbox.counters().stages[id].rows_emitted;
  RoundCost cost{.work = work - std::exchange(work_, work)};
  most_work_ = std::max(most_work_, cost.work);
  cost.lacks_room = shard_.budget->room() <= (by_changes_ ? 0 : most_work_ * indexed_bytes);
  const RoundChooser::Sampling sampling = body_.forced ? RoundChooser::Sampling::None : chooser_.sampling();
  for (Stream& stream : streams_) {
    const Carried& carried = *stream.carried;
    cost.carried += by_changes_ ? carried.by_changes->size() : count_rows(carried.next);
    if (by_changes_) continue;
    if (sampling == RoundChooser::Sampling::Remember) stream.sample.remember(carried.next);
    if (sampling == RoundChooser::Sampling::Compare) cost.changed += stream.sample.compare(carried.next);
  }
  return cost;
}

void ChangeRounds::end_round(const RoundCost& all) {
  if (!by_changes_) return chooser_.note_whole_round(all);
  chooser_.note_round_by_changes(all);
  for (const Stream& stream : streams_) stream.carried->by_changes->advance();
}

void ChangeRounds::give_up() { has_given_up_ = true; }

void ChangeRounds::end_loop() {
  turn_whole();
  chooser_.restart();
}

void ChangeRounds::turn_whole() {
  if (!std::exchange(by_changes_, false)) return;
  for (Task* keeper : shard_.loops[second_body_].keepers) keeper->release();
  for (const Stream& stream : streams_) std::exchange(stream.carried->by_changes, nullptr)->materialise();
}

}  // namespace cleave::worker
