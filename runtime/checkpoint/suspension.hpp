#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/checkpoint/inputs/journal.hpp"
#include "runtime/checkpoint/outputs/outputs.hpp"

// What is left to do for a suspended job once it has no workers. Both call `check` as they wait, which may throw.
namespace cleave::checkpoint {

/// Stops the inputs, and journals what has arrived.
void take_last_rows(const std::vector<std::unique_ptr<Journal>>& journals, const std::function<void()>& check);

/// Gives the sinks their committed rows. One that takes none for a while is left, since the folder keeps its rows.
void deliver_last_rows(Outputs& outputs, const std::function<void()>& check);

}  // namespace cleave::checkpoint
