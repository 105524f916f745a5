#pragma once

#include <optional>
#include <string>

#include "runtime/launch/child.hpp"
#include "runtime/launch/orders.hpp"

namespace cleave::launch {

/// The `ssh` or `srun` that runs the steward of one host.
class RemoteShell {
 public:
  /// The steward gets its keys on standard input.
  RemoteShell(const Options& options, std::size_t host, const HostAndPort& launcher, const transport::Keys& keys);

  /// If it has ended, how: "ssh exited with status 255".
  std::optional<std::string> ending();
  /// What it has written since the last call. Does not wait.
  std::string take_output();

 private:
  std::string program_;
  transport::Descriptor output_;
  std::optional<Child> child_;
};

}  // namespace cleave::launch
