#include "runtime/launch/local/memory_share.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "planner/ir/error.hpp"
#include "planner/ir/wording.hpp"
#include "runtime/launch/local/cgroup.hpp"
#include "runtime/launch/local/machine.hpp"
#include "runtime/worker/meter.hpp"

namespace cleave::launch {
namespace {

constexpr std::uint64_t least_share_mebibytes = 16;
constexpr std::uint64_t least_share = least_share_mebibytes << 20;
/// Code, stacks, the plan and the splits that are being read.
constexpr std::uint64_t bare_process_bytes = std::uint64_t{12} << 20;

}  // namespace

std::uint64_t default_memory() {
  const auto installed = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::min(installed, memory_by_cgroup().value_or(installed)) / 4 * 3;
}

void require_memory(std::optional<std::uint64_t> memory, std::size_t workers) {
  if (!memory || *memory >= least_share * workers) return;
  throw ProgramError(fmt::format("error: --memory is too small for {} on one machine; give at least {}MiB{}",
                                 counted(workers, "shard"), least_share_mebibytes * workers,
                                 workers > 1 && *memory >= least_share ? ", or use fewer shards" : ""));
}

std::uint64_t share_of_memory(std::optional<std::uint64_t> memory, std::size_t workers) {
  return std::max((memory ? *memory : default_memory()) / workers, least_share);
}

MemoryShare::MemoryShare(std::uint64_t bytes) : bytes_(bytes) { keep_freed_memory(bytes); }

/// The rest of the share is for what the stages add within one step, and for the gaps in the heap.
worker::Credit MemoryShare::credit() const {
  worker::Credit credit;
  credit.exchange_bytes = std::min(credit.exchange_bytes, bytes_ / 48);
  credit.state_bytes = (bytes_ - bare_process_bytes) / 10 * 7;
  return credit;
}

/// What a spill frees stays in the heap, where a table that is mapped by itself cannot use it.
void MemoryShare::trim(std::size_t allocated) {
  is_pressed_ |= allocated > credit().state_bytes / 2;
  if (!is_pressed_) return;
  const std::uint64_t resident = worker::resident_bytes();
  trimmed_to_ = std::min(trimmed_to_, resident);
  if (resident <= std::max(bytes_, trimmed_to_ + bytes_ / 8)) return;
  ::malloc_trim(0);
  trimmed_to_ = worker::resident_bytes();
}

}  // namespace cleave::launch
