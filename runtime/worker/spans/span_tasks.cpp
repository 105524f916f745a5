// The two halves of `over`: one takes a stream outside the loop, and the other gives each round the rows of its span.

#include "runtime/worker/spans/span_tasks.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <ranges>
#include <utility>
#include <variant>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/times.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

std::int64_t span_of(const columns::Batch& batch, std::size_t row) { return columns::time_at(batch.columns[0], row); }

class SpanPlayTask final : public Task {
 public:
  SpanPlayTask(Shard& shard, plan::StageId id, SpanTask& spans)
      : Task(shard, id), spans_(spans), counter_(shard.counters[*stage_.loop]) {}

 private:
  bool step() override {
    if (ended() || !has_room()) return false;
    std::optional<columns::Batch> batch = spans_.take(counter_);
    if (!batch) {
      push_ending(Ending::Whole);
      return true;
    }
    std::string after = stage_.positioned ? columns::frontier_after(*batch) : std::string();
    batch->columns.erase(batch->columns.begin());
    push(std::move(*batch));
    push_frontier(std::move(after));
    return true;
  }

  SpanTask& spans_;
  const std::int64_t& counter_;
};

}  // namespace

SpanTask::SpanTask(Shard& shard, plan::StageId id)
    : Task(shard, id, shard.plan.stages[shard.plan.stages[id].inputs[0].stage].loop), loop_(shard.loops[*stage_.loop]) {
  const std::int64_t every = shard.plan.loops[*stage_.loop].every;
  end_of_time_ = std::numeric_limits<std::int64_t>::max() / every * every;
  loop_.spans = this;
  loop_.keepers.push_back(this);
}

SpanNews SpanTask::news() {
  step();
  news_.next = rows_.empty() ? std::nullopt : std::optional(span_of(rows_.front(), 0));
  return news_;
}

std::optional<columns::Batch> SpanTask::take(std::int64_t start) {
  if (rows_.empty() || span_of(rows_.front(), 0) != start) return std::nullopt;
  columns::Batch& front = rows_.front();
  const auto rows = std::views::iota(std::size_t{0}, front.rows);
  const auto is_in_span = [&](std::size_t row) { return span_of(front, row) == start; };
  const auto count = static_cast<std::size_t>(std::ranges::partition_point(rows, is_in_span) - rows.begin());
  columns::Batch taken;
  if (count == front.rows) {
    taken = std::move(front);
    rows_.pop_front();
  } else {
    taken = columns::slice(front, 0, count);
    front = columns::slice(front, count, front.rows - count);
  }
  if (!has_whole_span()) wake();
  return taken;
}

void SpanTask::restart() {
  Task::restart();
  news_ = {.open = earliest_time};
  is_unwanted_ = false;
}

void SpanTask::release() {
  rows_.clear();
  is_unwanted_ = holds_back_ = true;
  wake();
}

void SpanTask::save(Snapshot& snapshot) {
  if (is_in_loop()) return;
  Task::save(snapshot);
  for (const columns::Batch& batch : rows_) snapshot.add(Holder::Queue, id_, 0, 0, batch);
}

bool SpanTask::step() {
  bool any = false;
  for (; !has_whole_span() && peek(0) != nullptr; any = true) take_item(pop(0));
  if (any) loop_.controller->wake();
  return any;
}

bool SpanTask::has_whole_span() const {
  return !rows_.empty() && (!news_.open || span_of(rows_.front(), 0) < *news_.open);
}

void SpanTask::take_item(Item item) {
  const auto pass = [this](std::int64_t start) { news_.open = std::max(news_.open.value(), start); };
  if (auto* batch = std::get_if<columns::Batch>(&item); batch != nullptr && !is_unwanted_) {
    pass(span_of(*batch, batch->rows - 1));
    rows_.push_back(std::move(*batch));
  } else if (const auto* watermark = std::get_if<Watermark>(&item)) {
    // One side of a match has the greatest watermark once it has ended. That is no time that has passed.
    if (watermark->time >= end_of_time_) return;
    take_watermark(0, *watermark);
    news_.watermark = std::max(news_.watermark, watermark->time);
    pass(watermark->time);
  } else if (const auto* ending = std::get_if<Ending>(&item)) {
    news_.open.reset();
    news_.cut = *ending == Ending::Cut;
    push_ending(*ending);
  }
}

TaskPair make_tasks(const plan::SpanRows& /*spans*/, Shard& shard, plan::StageId id) {
  auto taking = std::make_unique<SpanTask>(shard, id);
  auto playing = std::make_unique<SpanPlayTask>(shard, id, *taking);
  return {std::move(taking), std::move(playing)};
}

}  // namespace cleave::worker
