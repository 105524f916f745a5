#pragma once

#include <cstddef>
#include <memory>

#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"

namespace cleave::operators {

/// Whether a match must have seen all the right rows of a key before its left ones, and learns that from a watermark.
bool waits_for_watermark(const plan::Stage& stage);

/// Makes a match on so many leading columns out of a plain one. If its right side is live and a key has a watermark on
/// both sides, it takes both as they come, and forgets the keys that have passed. If it `waits_for_watermark`, the
/// plain one is then given each left row only when no right row can come for it. Any other match is `spilling`.
std::unique_ptr<Operator> make_match(const Context& context, std::size_t keys, OperatorMaker make);

}  // namespace cleave::operators
