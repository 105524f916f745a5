// The tasks of a product that share a shard's EdgeIndex.

#include "runtime/worker/loops/product_tasks.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/columns/compaction.hpp"
#include "runtime/operators/products/product.hpp"

namespace cleave::worker {
namespace {

/// Owns the edges, and tells its readers in each round once they are sealed.
class EdgeHolder final : public Task {
 public:
  EdgeHolder(const plan::IndexEdges& action, Shard& shard, plan::StageId id) : Task(shard, id), action_(action) {
    shard.loops[*stage_.kept_in].keepers.push_back(this);
    clear();
  }

  /// It stays at one address.
  [[nodiscard]] operators::EdgeIndex& edges() { return *edges_; }

  void clear() {
    edges_.emplace(action_, shard_.plan.fields(stage_.inputs[0]));
    rows_.clear();
    ending_.reset();
    is_unwanted_ = false;
  }

  void release() override {
    clear();
    is_unwanted_ = true;
  }

  /// With `is_saved` it keeps the rows as they are too, for `rows`.
  void add(columns::Batch batch, bool is_saved) {
    if (is_unwanted_) return;
    edges_->add(batch);
    if (is_saved) rows_.push_back(columns::compact(std::move(batch)));
  }

  void end(Ending ending) {
    edges_->seal();
    ending_ = ending;
    wake();
  }

  [[nodiscard]] const std::vector<columns::Batch>& rows() const { return rows_; }

 private:
  bool step() override {
    if (ended() || !ending_) return false;
    push({1});
    push_ending(*ending_);
    return true;
  }

  const plan::IndexEdges& action_;
  std::optional<operators::EdgeIndex> edges_;
  std::vector<columns::Batch> rows_;
  std::optional<Ending> ending_;
  bool is_unwanted_ = false;  ///< The loop has ended, so what still comes is thrown away.
};

/// Takes the edges outside their loop, with no back-pressure.
class EdgeRecorder final : public Task {
 public:
  EdgeRecorder(Shard& shard, plan::StageId id, EdgeHolder& holder)
      : Task(shard, id, shard.plan.stages[shard.plan.stages[id].inputs[0].stage].loop), holder_(holder) {
    if (!is_in_loop()) shard.loops[*stage_.kept_in].entries.push_back(this);
  }

  void restart() override {
    Task::restart();
    holder_.clear();
  }

  /// As a Pin's, the rows are saved as its input queue, so a resumed job indexes them again.
  void save(Snapshot& snapshot) override {
    if (is_in_loop()) return;
    Task::save(snapshot);
    for (const columns::Batch& batch : holder_.rows()) snapshot.add(Holder::Queue, id_, 0, 0, batch);
  }

 private:
  bool step() override {
    if (peek(0) == nullptr) return false;
    Item item = pop(0);
    if (auto* batch = std::get_if<columns::Batch>(&item)) {
      holder_.add(std::move(*batch), shard_.plan.recoverable && !is_in_loop());
    } else if (const auto* ending = std::get_if<Ending>(&item)) {
      holder_.end(*ending);
      push_ending(*ending);
    }
    return true;
  }

  EdgeHolder& holder_;
};

/// Its stream is whole even if the edges were cut: one of those that came may lack a value, which is an earlier
/// failure.
class AskingTask final : public Task {
 public:
  AskingTask(Shard& shard, plan::StageId id, operators::EdgeIndex& edges) : Task(shard, id), edges_(edges) {
    shard.loops[*stage_.kept_in].keepers.push_back(this);
  }

  void release() override { asked_ = 0; }

 private:
  bool step() override {
    if (peek(0) == nullptr) return false;
    if (asked_ < edges_.key_count()) {
      if (!has_room()) return false;
      push(next_asks());
    } else if (std::holds_alternative<Ending>(pop(0))) {
      edges_.drop_keys();
      push_ending(Ending::Whole);
    }
    return true;
  }

  columns::Batch next_asks() {
    const std::size_t count = std::min(columns::batch_rows, edges_.key_count() - asked_);
    columns::Batch asks = edges_.keys({asked_, count});
    const auto add_column = [&] {
      return asks.columns.emplace_back(columns::Column::make({columns::Scalar::I32}, count)).as<std::uint32_t>();
    };
    std::uint32_t* const numbers = add_column();
    std::iota(numbers, numbers + count, static_cast<std::uint32_t>(asked_));
    std::fill_n(add_column(), count, static_cast<std::uint32_t>(shard_.worker_id.shard));
    asked_ += count;
    return asks;
  }

  operators::EdgeIndex& edges_;
  std::size_t asked_ = 0;
};

}  // namespace

TaskPair make_tasks(const plan::IndexEdges& action, Shard& shard, plan::StageId id) {
  auto holder = std::make_unique<EdgeHolder>(action, shard, id);
  auto recorder = std::make_unique<EdgeRecorder>(shard, id, *holder);
  return {std::move(recorder), std::move(holder)};
}

std::unique_ptr<Task> make_asking_task(Shard& shard, plan::StageId id, Task& edges) {
  return std::make_unique<AskingTask>(shard, id, dynamic_cast<EdgeHolder&>(edges).edges());
}

std::unique_ptr<Task> make_product_task(Shard& shard, plan::StageId id, Task& edges) {
  return make_operator_task(shard, id, [&holder = dynamic_cast<EdgeHolder&>(edges)](const operators::Context& context) {
    return operators::make_product(std::get<plan::Product>(context.stage.action), context, holder.edges());
  });
}

}  // namespace cleave::worker
