#include <algorithm>

#include "runtime/data/position.hpp"
#include "runtime/operators/operator.hpp"

namespace cleave::operators {
namespace {

class Range final : public Operator {
 public:
  explicit Range(const Context& context)
      : block_(context.epoch_rows),
        shard_(context.seat.shard),
        shards_(context.shards),
        positioned_(context.stage.positioned) {}

  void accept(std::size_t /*port*/, data::Batch batch, Emitter& out) override {
    if (batch.columns[0].is_null(0) || batch.columns[1].is_null(0)) return;
    end_ = *batch.columns[1].as<std::int64_t>();
    const Wide begin = *batch.columns[0].as<std::int64_t>();
    // The few rows of a short range may each be much work, so every shard gets some.
    block_ = std::clamp<Wide>((end_ - begin + shards_ - 1) / shards_, 1, block_);
    start_block(begin + block_ * shard_, out);
  }

  [[nodiscard]] bool busy() const override { return next_ < end_; }

  void resume(Emitter& out) override {
    const auto rows = static_cast<std::size_t>(std::min<Wide>(block_end_ - next_, data::batch_rows));
    data::Batch batch{rows, {data::Column::make({data::Scalar::I64}, rows)}};
    auto* const values = batch.columns[0].as<std::int64_t>();
    const auto first = static_cast<std::int64_t>(next_);
    for (std::size_t row = 0; row < rows; ++row) values[row] = first + static_cast<std::int64_t>(row);
    if (positioned_) batch.position = batch.columns[0];
    next_ += rows;
    out.emit(std::move(batch));
    if (next_ == block_end_) start_block(next_ + block_ * (shards_ - 1), out);
  }

 private:
  /// The start of a block may lie beyond the highest i64.
  using Wide = __int128_t;

  void start_block(Wide start, Emitter& out) {
    next_ = std::min(start, end_);
    block_end_ = std::min(next_ + block_, end_);
    if (positioned_) out.advance(data::position_bytes(static_cast<std::int64_t>(next_)));
  }

  Wide block_;
  Wide shard_;
  Wide shards_;
  Wide next_ = 0;
  Wide block_end_ = 0;
  Wide end_ = 0;
  bool positioned_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const plan::Range& /*action*/, const Context& context) {
  return std::make_unique<Range>(context);
}

}  // namespace cleave::operators
