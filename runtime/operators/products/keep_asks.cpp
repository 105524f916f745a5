#include <utility>
#include <vector>

#include "runtime/columns/compaction.hpp"
#include "runtime/operators/operator.hpp"

namespace cleave::operators {
namespace {

class KeepAsks final : public StatelessOperator {
 public:
  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    batches_.push_back(columns::compact(std::move(batch)));
  }

  [[nodiscard]] bool busy() const override { return is_finished_ && played_ < batches_.size(); }
  void finish(std::size_t /*port*/, Emitter& /*out*/) override { is_finished_ = true; }
  void resume(Emitter& out) override { out.emit(batches_[played_++]); }

  bool rewind() override {
    played_ = 0;
    is_finished_ = false;
    return true;
  }

 private:
  std::vector<columns::Batch> batches_;
  std::size_t played_ = 0;
  bool is_finished_ = false;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::KeepAsks& /*action*/, const Context& /*context*/) {
  return std::make_unique<KeepAsks>();
}

}  // namespace cleave::operators
