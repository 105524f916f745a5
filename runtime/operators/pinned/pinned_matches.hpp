#pragma once

#include <memory>

#include "runtime/operators/operator.hpp"

// Matches in a loop that index their `kept_port` once, so that a round costs what the other side matches.
namespace cleave::operators {

/// For a join that is not `outer`.
std::unique_ptr<Operator> make_pinned_join(const plan::Join& action, const Context& context);

}  // namespace cleave::operators
