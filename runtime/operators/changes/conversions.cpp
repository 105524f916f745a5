// From a whole stream to its changes, and back.
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/operators/changes/change_operator.hpp"
#include "runtime/state/changes/multiset.hpp"

namespace cleave::operators {
namespace {

class ToChanges final : public ChangeOperator {
 public:
  explicit ToChanges(const Context& context) : ChangeOperator(context), rows_(columns::types_of(context.inputs[0])) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override { rows_.add(batch, 1); }

 private:
  bool end_input(Emitter& /*out*/) override {
    rows_.replace();
    changes_ = rows_.take_changes();
    return !changes_.empty();
  }

  bool emit_more(Emitter& out) override {
    out.emit(std::move(changes_.back()));
    changes_.pop_back();
    return !changes_.empty();
  }

  state::Multiset rows_;
  std::vector<columns::Batch> changes_;
};

/// A round without changes emits the very batches of the round before, whose keys their readers then remember.
class ToWhole final : public ChangeOperator {
 public:
  explicit ToWhole(const Context& context)
      : ChangeOperator(context), rows_(columns::types_of(unweighted(context, 0))) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    rows_.add(batch);
    has_changed_ = true;
  }

 private:
  bool end_input(Emitter& /*out*/) override {
    if (std::exchange(has_changed_, false)) {
      batches_.clear();
      rows_.commit();
      batches_ = rows_.rows();
    }
    emitted_ = 0;
    return !batches_.empty();
  }

  bool emit_more(Emitter& out) override {
    out.emit(batches_[emitted_]);
    return ++emitted_ != batches_.size();
  }

  state::Multiset rows_;
  bool has_changed_ = false;
  std::vector<columns::Batch> batches_;
  std::size_t emitted_ = 0;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::ToChanges& /*action*/, const Context& context) {
  return std::make_unique<ToChanges>(context);
}

template <>
std::unique_ptr<Operator> make_operator(const plan::ToWhole& /*action*/, const Context& context) {
  return std::make_unique<ToWhole>(context);
}

}  // namespace cleave::operators
