#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::launch {

struct SocketClients {
  std::string stream;  ///< The name of an input or an output.
  std::uint16_t port = 0;
  std::size_t clients = 0;
};

/// For each input and output that listens: the connections to its port that have not been closed. It asks the system,
/// since ZeroMQ does not tell of its peers.
std::vector<SocketClients> count_clients(const plan::Plan& plan, const io::Bindings& bindings);

}  // namespace cleave::launch
