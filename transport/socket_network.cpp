#include "transport/socket_network.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <charconv>
#include <cstring>
#include <zmq.hpp>

namespace cleave::transport {
namespace {

/// Below this size a copy is cheaper than the two allocations that lending the bytes takes.
constexpr std::size_t copied_bytes = 512;

zmq::message_t to_frame(std::string bytes) {
  if (bytes.size() < copied_bytes) return {bytes.data(), bytes.size()};
  auto owner = std::make_unique<std::string>(std::move(bytes));
  const auto release = [](void* /*data*/, void* text) { delete static_cast<std::string*>(text); };
  zmq::message_t frame(owner->data(), owner->size(), release, owner.get());
  std::ignore = owner.release();
  return frame;
}

/// ZeroMQ gives up a call that a signal interrupts, even one that does not wait.
auto uninterrupted(const auto& call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

}  // namespace

struct SocketNetwork::State {
  struct Channel {
    bool connected = false;
    std::uint64_t next_sent = 1;
    std::uint64_t next_received = 1;
    std::vector<std::string> held;  ///< Sent before the peer connected.
  };

  Mesh mesh;
  std::vector<Channel> channels;
  zmq::context_t context{1, 1};
  zmq::socket_t socket{context, zmq::socket_type::router};
  std::optional<Message> next;

  void put(zmq::message_t frame, zmq::send_flags flags) {
    if (!uninterrupted([&] { return socket.send(frame, flags | zmq::send_flags::dontwait); })) {
      throw NetworkError("a socket without a high-water mark refused a message");
    }
  }

  void transmit(Peer to, std::uint64_t sequence, std::string bytes) {
    const FrameHeader header{mesh.run, mesh.attempt, sequence};
    try {
      put(zmq::message_t(std::to_string(to)), zmq::send_flags::sndmore);
      put(zmq::message_t(&header, sizeof header), zmq::send_flags::sndmore);
      put(to_frame(std::move(bytes)), zmq::send_flags::none);
    } catch (const zmq::error_t& error) {
      if (error.num() == EHOSTUNREACH) throw PeerLost(to);
      throw NetworkError(fmt::format("cannot send to process {}: {}", to, error.what()));
    }
  }

  bool take(zmq::message_t& frame) {
    return uninterrupted([&] { return socket.recv(frame, zmq::recv_flags::dontwait); }).has_value();
  }

  [[nodiscard]] Peer identify(std::string_view identity) const {
    Peer peer = 0;
    const auto [end, error] = std::from_chars(identity.begin(), identity.end(), peer);
    if (error != std::errc() || end != identity.end() || peer >= channels.size()) {
      throw NetworkError("a message came from a process that is not part of this run");
    }
    return peer;
  }

  void check(Peer from, const FrameHeader& header) {
    if (header.run != mesh.run || header.attempt != mesh.attempt) {
      throw NetworkError(fmt::format("process {} sent a message of another run or attempt", from));
    }
    const std::uint64_t expected = channels[from].connected ? channels[from].next_received++ : 0;
    if (header.sequence != expected) {
      throw NetworkError(
          fmt::format("message {} from process {} came where {} was due", header.sequence, from, expected));
    }
  }

  /// Handles one message from the socket, if it has any.
  bool pull() {
    zmq::message_t identity;
    if (!take(identity)) return false;
    const Peer from = identify(identity.to_string_view());
    zmq::message_t front;
    auto body = std::make_shared<zmq::message_t>();
    FrameHeader header;
    if (!take(front) || front.size() != sizeof header || !front.more() || !take(*body) || body->more()) {
      throw NetworkError(fmt::format("process {} sent a malformed message", from));
    }
    std::memcpy(&header, front.data(), sizeof header);
    check(from, header);

    Channel& channel = channels[from];
    if (std::exchange(channel.connected, true)) {
      const std::string_view bytes = body->to_string_view();
      next = Message{from, bytes, std::move(body)};
    } else {
      for (std::string& bytes : std::exchange(channel.held, {})) transmit(from, channel.next_sent++, std::move(bytes));
    }
    return true;
  }
};

SocketNetwork::SocketNetwork(Mesh mesh, Peer self, Descriptor listener) : state_(std::make_unique<State>()) {
  state_->mesh = std::move(mesh);
  const std::vector<std::string>& endpoints = state_->mesh.endpoints;
  state_->channels.resize(endpoints.size());

  zmq::socket_t& socket = state_->socket;
  socket.set(zmq::sockopt::routing_id, std::to_string(self));
  socket.set(zmq::sockopt::router_mandatory, true);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::rcvhwm, 0);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::reconnect_ivl, -1);
  socket.set(zmq::sockopt::handshake_ivl, 0);  // A suspended job may take any time to shake hands.
  if (listener.get() >= 0) {
    socket.set(zmq::sockopt::use_fd, listener.release());
    uninterrupted([&] { socket.bind(endpoints.at(self)); });
  }
  for (Peer peer = self + 1; peer < endpoints.size(); ++peer) {
    if (endpoints[peer].empty()) continue;
    // Naming the peer in advance lets messages queue for it during the handshake.
    socket.set(zmq::sockopt::connect_routing_id, std::to_string(peer));
    uninterrupted([&] { socket.connect(endpoints[peer]); });
    state_->channels[peer].connected = true;
    state_->transmit(peer, 0, {});
  }
}

SocketNetwork::~SocketNetwork() = default;

void SocketNetwork::send(Peer to, std::string bytes) {
  State::Channel& channel = state_->channels.at(to);
  if (channel.connected) {
    state_->transmit(to, channel.next_sent++, std::move(bytes));
  } else {
    channel.held.push_back(std::move(bytes));
  }
}

std::optional<Message> SocketNetwork::receive() {
  if (!ready()) return std::nullopt;
  return std::exchange(state_->next, std::nullopt);
}

bool SocketNetwork::ready() {
  while (!state_->next) {
    if (!state_->pull()) return false;
  }
  return true;
}

void SocketNetwork::wait() {
  pollfd watched{.fd = descriptor(), .events = POLLIN};
  while (!ready()) ::poll(&watched, 1, -1);
}

int SocketNetwork::descriptor() const { return state_->socket.get(zmq::sockopt::fd); }

}  // namespace cleave::transport
