#pragma once

#include <memory>

#include "runtime/operators/operator.hpp"

namespace cleave::operators {

/// The operators of a Compute stage that has `deadlines`: one that only frees the keys that expire, and one that emits
/// their expiries.
std::unique_ptr<Operator> make_silent_scan(const plan::Compute& action, const Context& context);
std::unique_ptr<Operator> make_flagged_scan(const plan::Compute& action, const Context& context);

}  // namespace cleave::operators
