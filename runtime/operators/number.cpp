
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {
namespace {

class Number final : public Operator {
 public:
  Number(const plan::Number& action, const Context& context)
      : seen_(context.keys(0, action.keys), state::Records::of_integers<std::int64_t>("rows")) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    const columns::Rows slots = seen_.insert(batch);
    auto* const seen = seen_.values().as<std::int64_t>();
    auto* index =
        batch.columns.emplace_back(columns::Column::make({columns::Scalar::I64}, batch.rows)).as<std::int64_t>();
    for (const std::uint32_t slot : slots) *index++ = seen[slot]++;
    out.emit(std::move(batch));
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return seen_.size(); }

  void save(state::Saver& out) override { seen_.save(out, 0); }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { seen_.restore(batch); }

 private:
  state::KeyedState<state::Records> seen_;  ///< How many rows each key has had.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Number& action, const Context& context) {
  return forgetting<Number>(action, context, action.keys);
}

}  // namespace cleave::operators
