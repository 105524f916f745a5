#include "runtime/operators/changes/replayed.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "runtime/operators/changes/change_operator.hpp"
#include "runtime/operators/tables/table_operators.hpp"

namespace cleave::operators {

template <>
std::unique_ptr<Operator> make_operator(const plan::Group& action, const Context& context);
template <>
std::unique_ptr<Operator> make_operator(const plan::Distinct& action, const Context& context);

namespace {

/// Runs the operator of a whole stream. It takes the weights from its rows, and gives each result the weight 1.
class WeightedWhole final : public StatelessOperator, private Emitter {
 public:
  /// `make` is given the context that the stage would have without weights.
  template <class Make>
  WeightedWhole(const Context& context, Make make)
      : stage_(context.stage),
        context_{.stage = stage_,
                 .inputs = context.inputs,
                 .worker_id = context.worker_id,
                 .shards = context.shards,
                 .epoch_rows = context.epoch_rows,
                 .budget = context.budget} {
    stage_.fields.pop_back();
    if (!std::holds_alternative<plan::TableChanges>(stage_.action)) {
      stage_.inputs[0].columns.pop_back();
      context_.inputs[0].pop_back();
    }
    whole_ = make(context_);
  }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    batch.columns.pop_back();
    whole_->accept(port, std::move(batch), weighing(out));
  }
  void finish(std::size_t port, Emitter& out) override { whole_->finish(port, weighing(out)); }
  [[nodiscard]] bool busy() const override { return whole_->busy(); }
  void resume(Emitter& out) override { whole_->resume(weighing(out)); }
  bool rewind() override { return whole_->rewind(); }
  [[nodiscard]] std::optional<std::size_t> key_count() const override { return whole_->key_count(); }

 private:
  Emitter& weighing(Emitter& out) {
    out_ = &out;
    return *this;
  }

  void emit(columns::Batch batch) override {
    if (batch.rows == 0) return;
    if (batch.rows > most_rows_) {
      most_rows_ = batch.rows;
      ones_ = columns::Column::make({columns::Scalar::I64}, most_rows_);
      std::fill_n(ones_.as<std::int64_t>(), most_rows_, 1);
    }
    batch.columns.push_back(ones_);
    out_->emit(std::move(batch));
  }
  void advance(std::string frontier) override { out_->advance(std::move(frontier)); }
  void fail(RowFault fault) override { out_->fail(std::move(fault)); }

  plan::Stage stage_;
  Context context_;
  std::unique_ptr<Operator> whole_;
  Emitter* out_ = nullptr;
  columns::Column ones_;
  std::size_t most_rows_ = 0;
};

/// It holds the rows until the last, as a ToWhole does, so that the table's next commit never waits for their readers.
class DropWeights final : public ChangeOperator {
 public:
  explicit DropWeights(const Context& context) : ChangeOperator(context) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    batch.columns.pop_back();
    batches_.push_back(std::move(batch));
  }

 private:
  bool end_input(Emitter& /*out*/) override { return !batches_.empty(); }

  bool emit_more(Emitter& out) override {
    out.emit(std::move(batches_.front()));
    batches_.pop_front();
    return !batches_.empty();
  }

  std::deque<columns::Batch> batches_;
};

}  // namespace

std::unique_ptr<Operator> make_replayed_operator(const plan::GroupChanges& action, const Context& context) {
  return std::make_unique<WeightedWhole>(context,
                                         [&](const Context& whole) { return make_operator(action.group, whole); });
}

std::unique_ptr<Operator> make_replayed_operator(const plan::DistinctChanges& /*action*/, const Context& context) {
  static const plan::Distinct distinct{};
  return std::make_unique<WeightedWhole>(context, [](const Context& whole) { return make_operator(distinct, whole); });
}

std::unique_ptr<Operator> make_replayed_operator(const plan::ToWhole& /*action*/, const Context& context) {
  return std::make_unique<DropWeights>(context);
}

std::unique_ptr<Operator> make_replayed_operator(const plan::TableChanges& action, const Context& context,
                                                 state::IndexedTable& table) {
  return std::make_unique<WeightedWhole>(
      context, [&](const Context& whole) { return make_table_operator(plan::TableRows{action.table}, whole, table); });
}

}  // namespace cleave::operators
