#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "transport/descriptor.hpp"

namespace cleave::transport {

/// A Unix socket that listens already, so that a peer can connect before the process that will accept has started.
/// Its file is unlinked: only a process that holds `handle`, under the same number, can reach it.
struct Listener {
  Descriptor socket;
  Descriptor handle;

  [[nodiscard]] std::string endpoint() const;
};

/// Makes the sockets in a private folder under TMPDIR, which is gone again when this returns.
std::vector<Listener> listen_locally(std::size_t count);

}  // namespace cleave::transport
