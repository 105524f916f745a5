#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "transport/descriptor.hpp"
#include "transport/network.hpp"

namespace cleave::transport {

/// A message could not be sent because the peer's connection has closed. Why it closed is the news, not this.
struct PeerLost : NetworkError {
  explicit PeerLost(Peer lost) : NetworkError("lost the connection to process " + std::to_string(lost)), peer(lost) {}
  Peer peer;
};

/// What every process of one network agrees on.
struct Mesh {
  std::uint64_t run = 0;
  std::uint64_t attempt = 0;
  /// Where each peer listens. Of each pair the lower connects to the higher, unless that one's endpoint is empty.
  std::vector<std::string> endpoints;
  void serialize(auto& archive) { archive(run, attempt, endpoints); }
};

/// Goes before each message. A channel's number 0 is the greeting with which the lower peer makes itself known.
struct FrameHeader {
  std::uint64_t run = 0;
  std::uint64_t attempt = 0;
  std::uint64_t sequence = 0;
};

/// A Network over one ZeroMQ ROUTER socket, for one thread at a time. A connection is never made again, since what
/// was in flight would be missing. Messages that are still queued when it is destroyed are dropped.
class SocketNetwork final : public Network {
 public:
  /// `listener` is the socket that listens at this peer's endpoint, if it has one.
  SocketNetwork(Mesh mesh, Peer self, Descriptor listener = {});
  ~SocketNetwork() override;

  /// A message to a lower peer that has not connected yet goes out when a later call finds its greeting.
  void send(Peer to, std::string bytes) override;
  /// Throws a NetworkError for a gap, or a message of another run or attempt. The bytes have no alignment.
  std::optional<Message> receive() override;

  /// Whether `receive` has a message.
  [[nodiscard]] bool ready();
  /// Sleeps until it has.
  void wait();
  /// For an event loop. It becomes readable for a new message only if the last call here was a `ready` or `receive`
  /// that found none, and it may be readable without one.
  [[nodiscard]] int descriptor() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cleave::transport
