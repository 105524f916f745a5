#pragma once

#include <memory>

#include "runtime/operators/operator.hpp"

namespace cleave::operators {

/// The Whole or Final phase of a window that has `since`.
std::unique_ptr<Operator> make_running_window(const plan::Window& action, const Context& context);

}  // namespace cleave::operators
