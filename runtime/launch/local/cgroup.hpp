#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cleave::launch {

/// How many cores the tightest CPU quota on this process is worth, rounded up. It may be set on the process's cgroup,
/// of version 1 or 2, or on any above that is in sight. A container's CPU limit is such a quota.
std::optional<std::size_t> cores_by_quota();

/// The tightest limit on this process's memory, found in the same way.
std::optional<std::uint64_t> memory_by_cgroup();

}  // namespace cleave::launch
