#pragma once

#include <string>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::deploy {

struct Host {
  std::string name;
  std::string user{};  ///< Empty unless the line has `user@`.
  std::size_t slots = 1;
};

/// One `[user@]host [slots=N]` a line; `#` starts a comment, and the slots of a repeated host add up. Throws a
/// ProgramError that names the line.
std::vector<Host> read_hosts(const std::string& path);

/// The nodes of the Slurm allocation that this process runs in, with a slot for each task. Throws a ProgramError
/// outside one.
std::vector<Host> slurm_hosts();

std::size_t count_slots(const std::vector<Host>& hosts);

/// For each worker of the plan::Layout, an index into `hosts`. With more workers than slots, the hosts are loaded in
/// proportion to their slots.
std::vector<std::size_t> place(const plan::Plan& plan, const std::vector<Host>& hosts);

}  // namespace cleave::deploy
