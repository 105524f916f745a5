#pragma once

// How `--memory` is divided: between a machine's workers, and within each.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/worker/worker.hpp"

namespace cleave::launch {

/// Most of what this machine, or this process's cgroup, has.
std::uint64_t default_memory();

/// Throws a ProgramError if a budget was given, and is too small for so many workers on one machine.
void require_memory(std::optional<std::uint64_t> memory, std::size_t workers);

/// The resident memory that one of so many workers on this machine may have.
std::uint64_t share_of_memory(std::optional<std::uint64_t> memory, std::size_t workers);

/// Keeps the process of a worker within its share.
class MemoryShare {
 public:
  /// Tunes the allocator.
  explicit MemoryShare(std::uint64_t bytes);

  /// Its part for the stages, and that for messages in flight.
  [[nodiscard]] worker::Credit credit() const;
  /// Given what the stages hold now, returns freed memory to the system if too much is resident.
  void trim(std::size_t allocated);

 private:
  std::uint64_t bytes_;
  std::uint64_t trimmed_to_ = 0;
  bool is_pressed_ = false;  ///< The stages have come near their part.
};

}  // namespace cleave::launch
