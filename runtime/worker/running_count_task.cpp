#include <algorithm>
#include <deque>
#include <numeric>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/io/row_groups.hpp"
#include "runtime/worker/exchange/blocks.hpp"
#include "runtime/worker/running_sum.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

/// Numbers or takes the rows of a stream that is distributed by blocks, and moves none. Each shard reports the sizes of
/// its runs to shard 0, and holds each run until it is told how many rows come before it.
///
/// One that weighs sums the rows' weights instead, and makes those sums their positions. Its frontier is then the sum
/// so far, which every shard must be told.
///
/// A checkpoint holds the total of the runs that have been answered. The others are reported again after a restore.
class RunningCountTask final : public Task {
 public:
  RunningCountTask(Shard& shard, plan::StageId id)
      : Task(shard, id),
        taken_(std::get<plan::RunningCount>(stage_.action).take),
        weighs_(std::get<plan::RunningCount>(stage_.action).weighs),
        first_peer_(shard.layout.first(stage_.location) + shard.worker_id.member * shard.shards()) {
    if (stage_.inputs[0].route != plan::Route::Gather) blocks_.emplace(shard.plan, stage_.inputs[0]);
    if (shard.worker_id.shard == 0) sum_.emplace(shard.shards(), 0);
  }

  [[nodiscard]] bool done() const override {
    return ended() && settled_ && report_.ending && (!sum_ || sum_->have_all_ended());
  }

  bool flush() override {
    if (!std::exchange(has_news_, false)) return false;
    shard_.mailbox.send(first_peer_, report_);
    report_.runs.clear();
    return true;
  }

  void save(Snapshot& snapshot) override {
    Task::save(snapshot);
    std::size_t run = 0;
    for (const Item& item : held_) {
      const auto* const batch = std::get_if<columns::Batch>(&item);
      if (batch == nullptr) continue;
      if (run < offsets_.size()) {
        save_unemitted(snapshot, counted(*batch, offsets_[run++]));
      } else {
        snapshot.add(Holder::Queue, id_, 0, 0, *batch);
      }
    }
    if (!sum_) return;
    const columns::Column total = columns::Column::make({columns::Scalar::I64}, 1);
    *total.as<std::int64_t>() = sum_->total();
    snapshot.add(Holder::BroadcastState, id_, 0, 0, {1, {total}}, 1, {"rows"});
  }

  void restore(const Label& label, columns::Batch batch) override {
    if (label.holder == Holder::Queue) return Task::restore(label, std::move(batch));
    if (sum_) sum_.emplace(shard_.shards(), *batch.columns.at(0).as<std::int64_t>());
  }

 private:
  bool step() override { return answer() || emit() || take(); }

  /// Shard 0's part.
  bool answer() {
    if (!std::exchange(has_reports_, false) || sum_->is_settled()) return false;
    for (auto& [shard, offsets] : sum_->release()) {
      shard_.mailbox.send(first_peer_ + shard, message::RunOffsets{id_, std::move(offsets)});
    }
    if (weighs_ && !sum_->is_settled() && std::exchange(told_, sum_->total()) != sum_->total()) {
      shard_.mailbox.broadcast(first_peer_, shard_.shards(), message::RunOffsets{.stage = id_, .total = told_});
    }
    if (sum_->is_settled()) shard_.mailbox.broadcast(first_peer_, shard_.shards(), message::RunOffsets{id_, {}, true});
    return true;
  }

  bool emit() {
    if (weighs_ && !ended()) push_frontier(columns::position_bytes(offsets_.empty() ? total_ : offsets_.front()));
    if (held_.empty()) return false;
    if (const auto* batch = std::get_if<columns::Batch>(&held_.front())) {
      if (offsets_.empty()) return wait_for_offset(*batch);
      if (!has_room()) return false;
      held_bytes_ -= columns::weigh(*batch);
      push(counted(*batch, offsets_.front()));
      // A take may have dropped the rows that would have shown how far it has come.
      if (taken_) push_frontier(frontier_after(*batch));
      offsets_.pop_front();
    } else if (auto* frontier = std::get_if<Frontier>(&held_.front())) {
      push_frontier(std::move(frontier->bytes));
    } else if (const auto* watermark = std::get_if<Watermark>(&held_.front())) {
      take_watermark(0, *watermark);
      forward_watermarks();
    } else {
      push_ending(std::get<Ending>(held_.front()));
    }
    held_.pop_front();
    return true;
  }

  /// The shard that it waits for may be waiting for a merge downstream, so that must know how far this one has come.
  bool wait_for_offset(const columns::Batch& run) {
    if (!weighs_) push_frontier(columns::position_bytes(run, 0));
    if (!settled_) return false;
    held_.clear();
    held_bytes_ = 0;
    push_ending(Ending::Cut);
    return true;
  }

  bool take() {
    const Item* const next = peek(0);
    if (next == nullptr) return false;
    if (std::holds_alternative<columns::Batch>(*next) && held_bytes_ >= shard_.credit.exchange_bytes) return false;
    Item item = pop(0);
    if (const auto* ending = std::get_if<Ending>(&item)) {
      report_.ending = *ending;
      has_news_ = true;
      flush();
    }
    if (ended()) return true;
    if (const auto* batch = std::get_if<columns::Batch>(&item)) {
      hold(*batch);
    } else {
      const auto* const frontier = std::get_if<Frontier>(&item);
      if (frontier != nullptr && blocks_) reach(blocks_->of(frontier->bytes));
      if (frontier == nullptr || !weighs_) held_.push_back(std::move(item));
    }
    return true;
  }

  void hold(const columns::Batch& batch) {
    for (const BlockRun& run : blocks_ ? blocks_->runs(batch) : std::vector{BlockRun{report_.block, 0, batch.rows}}) {
      columns::Batch rows = columns::slice(batch, run.first, run.rows);
      held_bytes_ += columns::weigh(rows);
      report_.runs.push_back({run.block, size_of(rows)});
      held_.emplace_back(std::move(rows));
      reach(run.block);
    }
    has_news_ = true;
  }

  [[nodiscard]] std::int64_t size_of(const columns::Batch& run) const {
    if (!weighs_) return static_cast<std::int64_t>(run.rows);
    std::vector<std::int64_t> before(run.rows);
    return io::sum_weights(run, 0, before);
  }

  void reach(std::int64_t block) {
    if (block <= report_.block) return;
    report_.block = block;
    has_news_ = true;
  }

  /// What it emits of a run that has so many rows before it, or so much weight.
  [[nodiscard]] columns::Batch counted(columns::Batch run, std::int64_t before) const {
    if (weighs_) {
      run.position = columns::Column::make({columns::Scalar::I64}, run.rows);
      io::sum_weights(run, before, {run.position->as<std::int64_t>(), run.rows});
      return run;
    }
    if (taken_) {
      run.rows = std::min(run.rows, static_cast<std::size_t>(std::max<std::int64_t>(*taken_ - before, 0)));
      return run;
    }
    auto* const numbers =
        run.columns.emplace_back(columns::Column::make({columns::Scalar::I64}, run.rows)).as<std::int64_t>();
    std::iota(numbers, numbers + run.rows, before);
    return run;
  }

  void receive(Message&& message) override {
    if (const auto* report = std::get_if<message::RunSizes>(&message.envelope)) {
      sum_.value().add(message.from - first_peer_, *report);
      has_reports_ = true;
      return;
    }
    const auto& answer = std::get<message::RunOffsets>(message.envelope);
    offsets_.insert(offsets_.end(), answer.offsets.begin(), answer.offsets.end());
    settled_ = answer.is_last;
    total_ = std::max(total_, answer.total);
  }

  std::optional<std::int64_t> taken_;
  bool weighs_;
  std::optional<Blocks> blocks_;  ///< Unless all its rows are on one shard.
  transport::Peer first_peer_;
  std::deque<Item> held_;  ///< What it has taken, with a batch for each run.
  std::size_t held_bytes_ = 0;
  std::deque<std::int64_t> offsets_;  ///< Of the first runs that it holds.
  message::RunSizes report_{id_};
  bool has_news_ = false;
  std::int64_t total_ = 0;  ///< As it was last told.
  bool settled_ = false;    ///< No more offsets will come.

  std::optional<RunningSum> sum_;  ///< On shard 0.
  std::int64_t told_ = 0;
  bool has_reports_ = false;
};

}  // namespace

std::unique_ptr<Task> make_running_count_task(Shard& shard, plan::StageId id) {
  return std::make_unique<RunningCountTask>(shard, id);
}

}  // namespace cleave::worker
