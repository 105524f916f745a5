#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cleave::transport {

/// A process of the job, numbered from 0.
using Peer = std::size_t;

/// A channel lost a message, or got one that it cannot read.
struct NetworkError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Message {
  Peer from = 0;  ///< From the channel's identity, not from the payload.
  std::string_view bytes;
  std::shared_ptr<const void> owner;  ///< Keeps the bytes alive.
};

/// One process's ordered, reliable channels to each of the others. Neither call waits: the callers' credit bounds
/// what is queued.
class Network {
 public:
  virtual ~Network() = default;
  virtual void send(Peer to, std::string bytes) = 0;
  virtual std::optional<Message> receive() = 0;
};

}  // namespace cleave::transport
