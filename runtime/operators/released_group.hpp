#pragma once

#include <memory>

#include "runtime/operators/operator.hpp"

namespace cleave::operators {

/// A `group` that has watermarks on some of its keys. It emits and forgets a group once any of them has passed it.
std::unique_ptr<Operator> make_released_group(const plan::Group& action, const Context& context);

}  // namespace cleave::operators
