#pragma once

#include <cstddef>

#include "runtime/operators/operator.hpp"

namespace cleave::operators {

/// Takes all of a round's input, and only then emits. Its state lasts from round to round, but is never saved: a loop
/// that resumes gives it all its rows again.
class ChangeOperator : public StatelessOperator {
 public:
  void finish(std::size_t /*port*/, Emitter& out) final {
    if (++finished_ == ports_) busy_ = end_input(out);
  }
  [[nodiscard]] bool busy() const final { return busy_; }
  void resume(Emitter& out) final { busy_ = emit_more(out); }
  bool rewind() final {
    finished_ = 0;
    return true;
  }

 protected:
  explicit ChangeOperator(const Context& context) : ports_(context.inputs.size()) {}

  // Each tells whether there is more to emit in this round.
  virtual bool end_input(Emitter& out) = 0;
  virtual bool emit_more(Emitter& out) = 0;

  /// The fields of a port, without the weight.
  static columns::Fields unweighted(const Context& context, std::size_t port) {
    return context.keys(port, context.inputs[port].size() - 1);
  }

 private:
  std::size_t ports_;
  std::size_t finished_ = 0;
  bool busy_ = false;
};

}  // namespace cleave::operators
