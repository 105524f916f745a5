#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "planner/plan/framed_columns.hpp"
#include "runtime/aggregates/rolling/frames.hpp"
#include "runtime/columns/compaction.hpp"
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/items_at.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::operators {
namespace {

using aggregates::rolling::Frames;

/// It saves the rows of its frames, and no aggregate. After a restore they enter their frames again.
class Rolling final : public Operator {
 public:
  Rolling(const plan::Rolling& action, const Context& context)
      : action_(action),
        framed_(plan::framed_columns(action)),
        passed_(context.stage.fields.size() - action.keys - action.aggregates.size()),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        keys_(context.keys(0, action.keys)),
        frames_(columns::types_of(items_at(context.inputs[0], framed_)),
                {.size = action.size, .is_timed = action.time.has_value(), .is_keyed = action.keys != 0}) {
    const std::vector<ir::Field> saved = columns::joined(keys_.fields(), items_at(context.inputs[0], framed_));
    saved_rows_ = columns::rows_per_batch(saved);
    saved_.names = columns::names_of(saved);
    saved_.names.emplace_back("order");
    for (const plan::Aggregate& aggregate : action_.aggregates) {
      Part& part = parts_.emplace_back(Part{aggregates::rolling::make_slider(aggregate)});
      for (const std::size_t column : aggregate.arguments) {
        part.arguments.push_back(std::ranges::find(framed_, column) - framed_.begin());
      }
      joins_texts_ = joins_texts_ || aggregate.reducer == ir::Reducer::Concat;
    }
    step_rows_ = joins_texts_ ? 1 : batch_rows_;
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    enter_restored();
    waiting_ = std::move(batch);
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return waiting_.rows != 0; }

  void resume(Emitter& out) override {
    const std::size_t rows = std::min(waiting_.rows, step_rows_);
    columns::Batch batch = columns::slice(waiting_, 0, rows);
    waiting_ = rows == waiting_.rows ? columns::Batch() : columns::slice(waiting_, rows, waiting_.rows - rows);
    const std::vector<columns::Column> results = enter(batch, items_at(batch.columns, framed_), true);
    batch.columns.erase(batch.columns.begin() + action_.keys, batch.columns.end() - passed_);
    batch.columns.insert(batch.columns.end(), results.begin(), results.end());
    // A result of `concat` is as long as its frame.
    if (joins_texts_) {
      const std::size_t fitting = rows * columns::batch_bytes / columns::weigh(batch);
      step_rows_ = std::clamp<std::size_t>(fitting, 1, std::min(2 * step_rows_, batch_rows_));
    }
    out.emit(std::move(batch));
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return keys_.size(); }

  void save(state::Saver& out) override {
    enter_restored();
    frames_.save(out.state_segments(0), saved_rows_, [&](columns::Rows slots, std::vector<columns::Column> values) {
      columns::Batch batch = keys_.keys(slots);
      batch.columns.insert(batch.columns.end(), values.begin(), values.end());
      out.keyed_state(saved_, std::move(batch));
    });
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    ensure(batch.columns.size() == saved_.names.size(), "the saved rows of a frame have its columns");
    if (batch.rows != 0) restored_.push_back(columns::compact(std::move(batch)));
  }

 private:
  struct Part {
    std::unique_ptr<aggregates::rolling::Slider> slider;
    std::vector<std::size_t> arguments{};  ///< Among the framed columns.
  };

  /// Adds rows to the frames of the batch's keys. Gives each aggregate's results, if it `answers`.
  std::vector<columns::Column> enter(const columns::Batch& batch, const std::vector<columns::Column>& framed,
                                     bool answers) {
    const columns::Rows slots = keys_.insert(batch);
    Frames::Change change = frames_.enter(slots, keys_.slot_end(), framed);
    change.movement.answers = answers;
    std::vector<columns::Column> results;
    results.reserve(parts_.size());
    for (const Part& part : parts_) {
      results.push_back(part.slider->slide(change.movement, items_at(framed, part.arguments),
                                           items_at(change.leaving, part.arguments)));
    }
    if (!change.emptied.empty()) keys_.erase(change.emptied);
    return results;
  }

  void enter_restored() {
    if (restored_.empty()) return;
    const columns::Batch all = columns::concatenate(std::exchange(restored_, {}));
    const std::vector<columns::Collated> ranks{{&all.columns[action_.keys]}, {&all.columns.back()}};
    const columns::RowList order = state::radix_sort({std::span(ranks).last(action_.time ? 2 : 1), all.rows}, all.rows);
    columns::in_runs(all.rows, batch_rows_, [&](std::size_t first, std::size_t count) {
      const columns::Batch batch = columns::gather(all, columns::Rows(order).subspan(first, count));
      enter(batch, {batch.columns.begin() + action_.keys, batch.columns.end() - 1}, false);
    });
  }

  plan::Rolling action_;
  std::vector<std::size_t> framed_;
  std::size_t passed_;  ///< So many last columns of the input are emitted after the keys.
  std::size_t batch_rows_;
  std::size_t step_rows_ = 1;
  bool joins_texts_ = false;
  state::SavedTable saved_;
  std::size_t saved_rows_ = 1;  ///< In a batch.

  state::KeySet keys_;
  Frames frames_;
  std::vector<Part> parts_;
  columns::Batch waiting_;  ///< What is left of the last batch.
  std::vector<columns::Batch> restored_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Rolling& action, const Context& context) {
  return forgetting<Rolling>(action, context, action.keys);
}

}  // namespace cleave::operators
