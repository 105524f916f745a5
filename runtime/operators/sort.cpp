#include <algorithm>

#include "runtime/operators/shortlist.hpp"
#include "runtime/operators/sorted_run.hpp"

namespace cleave::operators {
namespace {

class Sort final : public Operator {
 public:
  Sort(const plan::Sort& action, const Context& context)
      : descending_(action.descending),
        types_(types_of(context.inputs[0])),
        batch_rows_(rows_per_batch(context.stage.fields)),
        positioned_(context.stage.positioned),
        arrivals_(static_cast<std::int64_t>(context.seat.shard) << arrival_bits) {
    if (action.limit) shortlist_.emplace(action, context);
  }

  void accept(std::size_t /*port*/, data::Batch batch, Emitter& /*out*/) override {
    if (shortlist_) {
      const RowList admitted = shortlist_->admit(batch);
      if (admitted.empty()) return;
      batch = keep_rows(std::move(batch), admitted);
    }
    batch.columns.push_back(batch.position ? *batch.position : number_arrivals(batch.rows));
    if (!run_) {
      types_.push_back(batch.columns.back().type);
      run_.emplace(types_, descending_);
    }
    run_->add(batch);
    if (shortlist_) shortlist_->thin(*run_, false);
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override {
    if (!run_) return;
    if (shortlist_) shortlist_->thin(*run_, true);
    shortlist_.reset();
    run_->sort();
    sorted_ = true;
  }

  [[nodiscard]] bool busy() const override { return sorted_ && run_; }

  void resume(Emitter& out) override {
    out.emit(run_->release(std::min(batch_rows_, run_->unreleased()), positioned_));
    if (run_->unreleased() == 0) {
      run_.reset();
    } else if (positioned_) {
      out.advance(std::string(run_->next_position()));
    }
  }

 private:
  static constexpr int arrival_bits = 44;

  /// Rows without positions tie only if they are equal, so any numbers that no other shard uses can tell them apart.
  data::Column number_arrivals(std::size_t rows) {
    data::Column numbers = data::Column::make({data::Scalar::I64}, rows);
    for (std::int64_t& number : std::span(numbers.as<std::int64_t>(), rows)) number = arrivals_++;
    return numbers;
  }

  std::vector<std::uint8_t> descending_;
  std::vector<data::Type> types_;
  std::size_t batch_rows_;
  bool positioned_;
  std::int64_t arrivals_;
  std::optional<Shortlist> shortlist_;
  std::optional<SortedRun> run_;  ///< Made for the first row, which shows the type of the positions.
  bool sorted_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const plan::Sort& action, const Context& context) {
  return std::make_unique<Sort>(action, context);
}

}  // namespace cleave::operators
