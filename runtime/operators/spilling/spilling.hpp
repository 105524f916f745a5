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
///
/// The key is so many leading columns of every port and saved table. Where nothing can be divided or put off, the
/// result is just what `make` gives.
std::unique_ptr<Operator> spilling(const Context& context, std::size_t keys, OperatorMaker make);

/// Takes rows that were made beside an operator, while its input is open, and belong in its order. That is `out` unless
/// it defers.
Emitter& emitter_of(Operator& op, Emitter& out);

/// Calls `spilling` for an operator that is made from its action and the context.
template <class Keyed, class Action>
std::unique_ptr<Operator> spilling(const Action& action, const Context& context, std::size_t keys) {
  return spilling(context, keys, [action, &context] { return std::make_unique<Keyed>(action, context); });
}

}  // namespace cleave::operators
