
#include "runtime/operators/combiner_room.hpp"
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {
namespace {

class Take final : public Operator {
 public:
  Take(const plan::Take& action, const Context& context)
      : stage_(context.stage),
        count_(action.count),
        combiner_(action.combiner),
        room_(context, action.keys),
        seen_(context.keys(0, action.keys), state::Records::of_integers<std::int64_t>("rows")) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    drop_unused_positions(batch, stage_);
    const std::size_t known = seen_.size();
    const columns::Rows slots = seen_.insert(batch);
    if (combiner_) room_.note(batch, seen_.size() - known);
    auto* const seen = seen_.values().as<std::int64_t>();
    const columns::RowList kept =
        columns::rows_where(batch.rows, [&](std::size_t row) { return seen[slots[row]]++ < count_; });
    out.emit(columns::keep_rows(std::move(batch), kept));
    if (combiner_ && room_.is_full(seen_.size() * sizeof(std::int64_t))) {
      seen_.clear();
      room_.clear();
    }
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return seen_.size(); }

  void save(state::Saver& out) override {
    if (!combiner_) seen_.save(out, 0);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { seen_.restore(batch); }

 private:
  const plan::Stage& stage_;
  std::int64_t count_;
  bool combiner_;
  CombinerRoom room_;
  state::KeyedState<state::Records> seen_;  ///< How many rows each key has had.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Take& action, const Context& context) {
  if (action.combiner) return forgetting_in_memory(context, action.keys, maker_of<Take>(action, context));
  return forgetting<Take>(action, context, action.keys);
}

}  // namespace cleave::operators
