#pragma once

// What launcher and workers say beside the dataflow, on a network of their own.

#include <chrono>
#include <cstdint>
#include <string>

#include "runtime/launch/launch.hpp"
#include "transport/socket_network.hpp"

namespace cleave::launch {

inline constexpr std::chrono::milliseconds heartbeat_period{500};

/// A star: each worker connects to the launcher alone.
inline transport::Mesh control_mesh(const Invitation& invitation) {
  transport::Mesh mesh{.run = invitation.run, .endpoints = std::vector<std::string>(invitation.workers)};
  mesh.endpoints.push_back(invitation.launcher);
  return mesh;
}

/// The launcher's one message to a worker. The plan follows it.
struct Assignment {
  transport::Mesh mesh;
  int listener = -1;  ///< The inherited socket that listens at the worker's endpoint.
  io::Bindings bindings;
  void serialize(auto& archive) { archive(mesh, listener, bindings); }
};

/// A worker's message to the launcher. After any but `Alive` it waits to be ended.
struct Status {
  enum class Kind : std::uint8_t { Alive, ProgramError, RunError, InternalError, OutOfMemory, Broken, PeerLost };
  Kind kind = Kind::Alive;
  std::string message{};
  transport::Peer peer = 0;  ///< The one that was lost.
  void serialize(auto& archive) { archive(kind, message, peer); }
};

}  // namespace cleave::launch
