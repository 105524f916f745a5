#include <algorithm>
#include <string>

#include "runtime/columns/position.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

using message::LimitState;

/// Passes on the first rows of a stream and then ends it, whatever happens upstream. All the rows come to shard 0,
/// which reports to the coordinator up to which position it has needed the source's rows.
class LimitTask final : public Task {
 public:
  LimitTask(Shard& shard, plan::StageId id)
      : Task(shard, id),
        wanted_(std::get<plan::Limit>(stage_.action).count),
        reads_input_(std::holds_alternative<plan::Read>(shard.plan.stages[stage_.origin].action)) {}

  [[nodiscard]] bool done() const override { return ended() && input_ended_; }

  void save(Snapshot& snapshot) override {
    if (!ended()) Task::save(snapshot);
    if (shard_.worker_id.shard != 0) return;
    columns::Batch row{1};
    for (const std::int64_t value : {wanted_, needed_below_}) {
      *row.columns.emplace_back(columns::Column::make({columns::Scalar::I64}, 1)).as<std::int64_t>() = value;
    }
    *row.columns.emplace_back(columns::Column::make({columns::Scalar::Str}, 1)).as<columns::Text>() =
        columns::Text(last_taken_);
    snapshot.add(Holder::KeyedState, id_, 0, 0, row);
  }

  void restore(const Label& label, columns::Batch batch) override {
    if (label.holder == Holder::Queue) return Task::restore(label, std::move(batch));
    wanted_ = *batch.columns.at(0).as<std::int64_t>();
    needed_below_ = *batch.columns.at(1).as<std::int64_t>();
    // Not every stored checkpoint has the third column, which only `--skip-failures` needs.
    if (batch.columns.size() > 2) last_taken_ = batch.columns[2].as<columns::Text>()->view();
  }

 private:
  bool step() override {
    if (!ended() && (shard_.worker_id.shard != 0 || wanted_ == 0)) {
      if (shard_.worker_id.shard == 0) report(LimitState::Reached, needed_below_);
      push_ending(Ending::Whole);
      return true;
    }
    const Item* const item = peek(0);
    if (item == nullptr || (!ended() && std::holds_alternative<columns::Batch>(*item) && !has_room())) return false;
    input_ended_ = std::holds_alternative<Ending>(*item);
    Item taken = pop(0);
    if (!ended()) std::visit([this](auto& one) { take(std::move(one)); }, taken);
    return true;
  }

  void take(columns::Batch batch) {
    batch.rows = std::min(batch.rows, static_cast<std::size_t>(wanted_));
    wanted_ -= static_cast<std::int64_t>(batch.rows);
    last_taken_ = columns::position_bytes(*batch.position, batch.rows - 1);
    needed_below_ = columns::leading_position(last_taken_);
    push(std::move(batch));
  }

  void take(Frontier frontier) {
    const std::int64_t passed = columns::leading_position(frontier.bytes);
    if (reads_input_ && passed / io::split_positions > reported_ / io::split_positions)
      report(LimitState::Open, passed);
    push_frontier(std::move(frontier.bytes));
  }

  void take(Watermark watermark) {
    take_watermark(0, watermark);
    forward_watermarks();
  }

  void take(Ending ending) {
    report(LimitState::Short, std::numeric_limits<std::int64_t>::max());
    push_ending(ending);
  }

  void report(LimitState state, std::int64_t needed_below) {
    reported_ = needed_below;
    shard_.mailbox.send(shard_.layout.launcher(), message::LimitProgress{id_, state, needed_below, last_taken_});
  }

  std::int64_t wanted_;
  bool reads_input_;
  std::int64_t needed_below_ = std::numeric_limits<std::int64_t>::min();  ///< The position of the last row taken.
  std::string last_taken_;                                                ///< All the bytes of that position.
  std::int64_t reported_ = 0;
  bool input_ended_ = false;
};

}  // namespace

std::unique_ptr<Task> make_limit_task(Shard& shard, plan::StageId id) { return std::make_unique<LimitTask>(shard, id); }

}  // namespace cleave::worker
