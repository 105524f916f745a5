#include "runtime/operators/buffer.hpp"
#include "runtime/operators/rows.hpp"

namespace cleave::operators {
namespace {

class Take final : public Operator {
 public:
  Take(const plan::Take& action, const Context& context)
      : stage_(context.stage), count_(action.count), keys_(leading_types(context.inputs[0], action.keys)) {}

  void accept(std::size_t /*port*/, data::Batch batch, Emitter& out) override {
    drop_unused_positions(batch, stage_);
    const data::Rows slots = keys_.insert(batch);
    seen_.grow_to(keys_.size());
    const RowList kept = rows_where(batch.rows, [&](std::size_t row) { return seen_[slots[row]]++ < count_; });
    out.emit(keep_rows(std::move(batch), kept));
  }

 private:
  const plan::Stage& stage_;
  std::int64_t count_;
  KeyTable keys_;
  Buffer<std::int64_t> seen_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const plan::Take& action, const Context& context) {
  return std::make_unique<Take>(action, context);
}

}  // namespace cleave::operators
