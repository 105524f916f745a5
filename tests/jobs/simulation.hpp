#pragma once

#include <cstdint>
#include <stdexcept>

#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/worker/worker.hpp"

namespace cleave::tests {

/// The job can take no further step, or takes them without end.
struct Stuck : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs a compiled plan's workers and coordinator on this thread, over an in-memory network, and commits the outputs.
/// The seed decides how fast each process and each channel is, and so the order of all steps and deliveries. A process
/// that reports no work is not stepped again until a message or a wake reaches it. Throws Stuck, and as the job does.
io::Dropped simulate(const plan::Plan& plan, const io::Bindings& bindings, worker::Credit credit, std::uint64_t seed);

}  // namespace cleave::tests
