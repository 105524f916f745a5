#include "runtime/launch/local/cgroup.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace cleave::launch {
namespace {

/// The cgroup in which a controller has this process.
struct ControlGroup {
  std::filesystem::path path;
  bool version_1 = false;
};

bool lists(const std::string& names, const std::string& controller) {
  return ("," + names + ",").find("," + controller + ",") != std::string::npos;
}

/// A line is `NUMBER:CONTROLLERS:PATH`. Version 2 lists none, and has only those that version 1 does not.
ControlGroup own_group(const std::string& controller) {
  ControlGroup group;
  std::ifstream file("/proc/self/cgroup");
  for (std::string number, controllers, path;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (lists(controllers, controller)) return {path, true};
    if (controllers.empty()) group.path = path;
  }
  return group;
}

/// No limit is -1 in version 1, and `max` in version 2.
std::optional<std::uint64_t> quota_in(const std::filesystem::path& folder, bool version_1) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version_1) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    if (quota > 0) std::ifstream(folder / "cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota + period - 1) / period;
}

/// No limit is a huge number in version 1, and `max` in version 2, which also stalls a group that is past `high`.
std::optional<std::uint64_t> memory_in(const std::filesystem::path& folder, bool version_1) {
  std::optional<std::uint64_t> least;
  for (const char* const name :
       version_1 ? std::vector{"memory.limit_in_bytes"} : std::vector{"memory.max", "memory.high"}) {
    if (std::uint64_t bytes = 0; std::ifstream(folder / name) >> bytes) least = std::min(bytes, least.value_or(bytes));
  }
  return least;
}

std::optional<std::uint64_t> tightest_limit(const std::string& controller, decltype(quota_in)* limit_in) {
  const ControlGroup group = own_group(controller);
  std::optional<std::uint64_t> least;
  const auto consider = [&](const std::filesystem::path& folder) {
    if (const auto limit = limit_in(folder, group.version_1)) least = std::min(*limit, least.value_or(*limit));
  };
  // A line is `ID PARENT DEVICE ROOT FOLDER … - TYPE SOURCE OPTIONS`. A container's root is often its own cgroup.
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(group.version_1 ? " - cgroup " : " - cgroup2 ") == std::string::npos) continue;
    if (group.version_1 && !lists(line.substr(line.rfind(' ') + 1), controller)) continue;
    std::string skipped;
    std::string root;
    std::string top;
    std::istringstream(line) >> skipped >> skipped >> skipped >> root >> top;
    std::filesystem::path folder = top;
    consider(folder);
    for (const std::filesystem::path& name : group.path.lexically_relative(root)) {
      if (name == "." || name == "..") break;
      consider(folder /= name);
    }
  }
  return least;
}

}  // namespace

std::optional<std::size_t> cores_by_quota() { return tightest_limit("cpu", quota_in); }

std::optional<std::uint64_t> memory_by_cgroup() { return tightest_limit("memory", memory_in); }

}  // namespace cleave::launch
