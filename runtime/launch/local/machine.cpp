#include "runtime/launch/local/machine.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "runtime/launch/launch.hpp"
#include "runtime/launch/local/cgroup.hpp"
#include "runtime/launch/signals.hpp"

namespace cleave::launch {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

std::size_t cores_at_hand() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  const std::size_t allowed = CPU_COUNT(&cores);
  static const std::optional<std::size_t> quota = cores_by_quota();
  return std::min(allowed, quota.value_or(allowed));
}

bool machine_is_crowded() {
  constexpr unsigned threads_per_core = 16;
  double average = 0;
  unsigned runnable = 0;
  std::ifstream("/proc/loadavg") >> average >> average >> average >> runnable;
  return runnable > threads_per_core * std::thread::hardware_concurrency();
}

void reserve_descriptors(std::size_t other_hosts) {
  const rlim_t needed = 4 * other_hosts + 64;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t allowed = Guest::is_this_thread() ? limit.rlim_cur : limit.rlim_max;
  if (allowed < needed) {
    throw RunError(
        fmt::format("error: the job needs {} open files, and the limit is {}; raise `ulimit -n`", needed, allowed));
  }
  if (limit.rlim_cur == allowed) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void keep_freed_memory(std::uint64_t share) {
  if (Guest::is_this_thread()) return;
  const auto limit = [](int option, std::uint64_t most, std::uint64_t part) {
    ::mallopt(option, static_cast<int>(std::min(most, part)));
  };
  limit(M_MMAP_THRESHOLD, 32 << 20, share / 8);
  limit(M_TRIM_THRESHOLD, 256 << 20, share / 2);
  limit(M_TOP_PAD, 4 << 20, share / 32);
}

/// With a heap each, a worker's five idle threads would each have a huge page cleared for them.
void prefer_huge_pages() { ::setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1", 0); }

}  // namespace cleave::launch
