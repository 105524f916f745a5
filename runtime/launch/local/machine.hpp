#pragma once

// Questions about the machine that this process runs on.

#include <cstddef>
#include <cstdint>
#include <string>

namespace cleave::launch {

std::string host_name();

/// Whether so many threads are runnable that a heartbeat may be late.
bool machine_is_crowded();

/// ZeroMQ aborts when it runs out of descriptors, so they are counted beforehand. Children inherit the limit.
void reserve_descriptors(std::size_t other_hosts);

/// Batch buffers come and go all the time; from the heap they come back without page faults. A process with a small
/// share of memory keeps less.
void keep_freed_memory(std::uint64_t share = UINT64_MAX);

}  // namespace cleave::launch
