#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "runtime/operators/operator.hpp"

namespace cleave::operators {

using OperatorMaker = std::function<std::unique_ptr<Operator>()>;

/// Makes an operator that keeps to the budget, out of one that treats each key apart. Under pressure that one is saved
/// into partitions on disk, and later rows follow it there. At the end each partition goes through a fresh one, and is
/// divided again if it is too large. The rows, their order and the failure are those of a single operator.
/// Once it has spilled, no operator is told of a watermark or a frontier. One that makes an order must give each row a
/// position that owes nothing to other keys.
///
/// The key is so many leading columns of every port and saved table. Where nothing can be divided or put off, the
/// result is just what `make` gives.
std::unique_ptr<Operator> spilling(const Context& context, std::size_t keys, OperatorMaker make);

/// Whether the stage's readers go by its frontiers or watermarks. Then if it defers on one shard, it must on all.
inline bool defers_in_step(const plan::Stage& stage) { return stage.positioned || !stage.watermarks.empty(); }

/// Takes rows that were made beside an operator, while its input is open, and belong in its order. That is `out` unless
/// it defers.
Emitter& emitter_of(Operator& op, Emitter& out);

/// For an operator that is made from its action and the context.
template <class Keyed, class Action>
OperatorMaker maker_of(const Action& action, const Context& context) {
  return [action, &context] { return std::make_unique<Keyed>(action, context); };
}

template <class Keyed, class Action>
std::unique_ptr<Operator> spilling(const Action& action, const Context& context, std::size_t keys) {
  return spilling(context, keys, maker_of<Keyed>(action, context));
}

}  // namespace cleave::operators
