#include "runtime/io/process_space.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

namespace cleave::io {

std::string process_space() {
  std::string boot;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
  std::error_code error;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : fmt::format("{} {} ", boot, space);
}

}  // namespace cleave::io
