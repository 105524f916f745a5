#pragma once

#include <cstddef>
#include <memory>

#include "runtime/operators/operator.hpp"

// Matches in a loop that index their `kept_port` once, so that a round costs what the other side matches.
namespace cleave::operators {

/// For a join that is not `outer`.
std::unique_ptr<Operator> make_pinned_join(const plan::Join& action, const Context& context);

/// For a `match` that drops each left row that has no partner, and takes all of its right side first. It is given only
/// the left rows that it may keep, in their order. The key is so many leading columns.
std::unique_ptr<Operator> drive_from_right(const Context& context, std::size_t keys, std::unique_ptr<Operator> match);

}  // namespace cleave::operators
