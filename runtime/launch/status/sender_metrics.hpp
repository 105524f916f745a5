#pragma once

#include <vector>

#include "runtime/coordinator/coordinator.hpp"
#include "runtime/launch/status/exposition.hpp"

namespace cleave::launch {

/// Adds the metrics of the live inputs, and of a bounded number of their senders: those that are furthest behind.
void add_sender_metrics(Exposition& out, const std::vector<ir::Input>& inputs,
                        const std::vector<worker::InputProgress>& live_inputs);

}  // namespace cleave::launch
