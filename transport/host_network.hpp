#pragma once

#include "transport/shared_port.hpp"
#include "transport/wiring.hpp"

namespace cleave::transport {

/// The real Network, for one thread at a time. Every message goes into the shared memory of the sender's host: to its
/// receivers if they are there, and otherwise to the Gateway that has the link to theirs.
class HostNetwork final : public Network {
 public:
  HostNetwork(std::shared_ptr<SharedQueues> queues, Wiring wiring, Peer self);

  [[nodiscard]] std::size_t host_of(Peer peer) const override { return wiring_.hosts.at(peer); }
  void send(Peer to, std::string bytes) override { multicast({&to, 1}, std::move(bytes), {}); }
  void multicast(std::span<const Peer> to, std::string bytes, std::string receipt) override;
  std::optional<Message> receive() override { return port_.receive(); }

  // These are as in SharedPort. A worker waits, and the launcher polls.
  void wait() { port_.wait(); }
  void wait_eagerly() { port_.wait_eagerly(); }
  void wake() { port_.wake(); }
  [[nodiscard]] bool ready() { return port_.ready(); }
  [[nodiscard]] int descriptor() const { return port_.descriptor(); }

 private:
  Wiring wiring_;
  Peer self_;
  SharedPort port_;
};

}  // namespace cleave::transport
