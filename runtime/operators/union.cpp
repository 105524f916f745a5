#include "runtime/operators/operator.hpp"

namespace cleave::operators {
namespace {

class Union final : public StatelessOperator {
 public:
  explicit Union(const plan::Stage& stage) : stage_(stage) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    batch.position.reset();
    for (std::size_t index = 0; index < batch.columns.size(); ++index) {
      batch.columns[index] = columns::widen(std::move(batch.columns[index]), stage_.fields[index].type, batch.rows);
    }
    out.emit(std::move(batch));
  }

  bool rewind() override { return true; }

 private:
  const plan::Stage& stage_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Union& /*action*/, const Context& context) {
  return std::make_unique<Union>(context.stage);
}

}  // namespace cleave::operators
