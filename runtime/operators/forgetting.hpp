#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/operators/operator.hpp"
#include "runtime/operators/spilling/spilling.hpp"

namespace cleave::operators {

/// Those of a stage's `keys` leading columns that have a watermark on every port.
std::vector<std::size_t> watermarked_keys(const plan::Stage& stage, std::size_t keys);

/// Makes an operator that forgets the keys that the watermarks of all its ports have passed, out of one that treats
/// each key apart. Now and then that one is saved, and a fresh one is restored from the rows of the other keys. So a
/// passed key may linger, also in a checkpoint, and must do no harm. While it is not `busy`, the operator must save
/// nothing but keyed state.
///
/// The key is so many leading columns of every port and saved table. If none has a watermark, the result is just what
/// `make` gives.
std::unique_ptr<Operator> forgetting_in_memory(const Context& context, std::size_t keys, OperatorMaker make);

/// The same, but it is `spilling` too.
std::unique_ptr<Operator> forgetting(const Context& context, std::size_t keys, OperatorMaker make);

template <class Keyed, class Action>
std::unique_ptr<Operator> forgetting(const Action& action, const Context& context, std::size_t keys) {
  return forgetting(context, keys, maker_of<Keyed>(action, context));
}

}  // namespace cleave::operators
