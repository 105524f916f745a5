#include <poll.h>

#include <algorithm>
#include <zmq.hpp>

#include "planner/ir/error.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/queued_sink.hpp"
#include "runtime/io/queued_source.hpp"
#include "runtime/io/sockets.hpp"
#include "runtime/io/text/client_splitter.hpp"
#include "runtime/io/wait_notice.hpp"
#include "transport/context.hpp"
#include "transport/network.hpp"

namespace cleave::io {
namespace {

constexpr std::int64_t longest_message = std::int64_t{64} << 20;
/// For each peer.
constexpr int queued_messages = 128;

const LineFormat& message_format() { return dynamic_cast<const LineFormat&>(format_of(Layout{"jsonl"})); }

/// Turns ZeroMQ's failures into ours.
template <class Work>
auto with_zmq(const std::string& target, Work work) try {
  return work();
} catch (const zmq::error_t& error) {
  throw RunError(target + ": error: ZeroMQ failed: " + error.what());
} catch (const transport::NetworkError& error) {
  throw RunError(target + ": error: " + error.what());
}

/// A socket with a context of its own, so that closing it waits for no other.
struct BoundSocket {
  BoundSocket(const Address& address, zmq::socket_type type) : socket(context, type) {
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::maxmsgsize, longest_message);
    socket.set(zmq::sockopt::rcvhwm, queued_messages);
    socket.set(zmq::sockopt::sndhwm, queued_messages);
    // Without a domain, ZeroMQ takes any bytes that are not its greeting for the first version of its protocol.
    socket.set(zmq::sockopt::zap_domain, "cleave");
    // With our own listener, host names and failures are as for `tcp://`. ZeroMQ then ignores the endpoint's name.
    Descriptor listener = listen_at(address);
    socket.set(zmq::sockopt::use_fd, listener.get());
    socket.bind("tcp://127.0.0.1:*");
    listener.release();
  }

  /// Waits for the socket, or for one of two events. A negative patience has no limit.
  void wait(short events, const Event& first, const Event& second,
            std::chrono::milliseconds patience = std::chrono::milliseconds(-1)) {
    zmq::pollitem_t watched[] = {{socket.handle(), 0, events, 0},
                                 {nullptr, first.descriptor().get(), ZMQ_POLLIN, 0},
                                 {nullptr, second.descriptor().get(), ZMQ_POLLIN, 0}};
    zmq::poll(watched, std::size(watched), patience);
  }

  zmq::context_t context = transport::make_context();
  zmq::socket_t socket;
};

bool is_raised(const Event& event) { return poll_now(event.descriptor(), POLLIN) != 0; }

class ZmqReader {
 public:
  ZmqReader(const SourceRequest& request, BoundSocket& bound, SplitQueue& queue)
      : request_(request), bound_(bound), queue_(queue) {}

  void run() {
    while (!is_raised(queue_.end())) {
      if (!receive()) bound_.wait(ZMQ_POLLIN, queue_.stop(), queue_.end());
    }
    // ZeroMQ cannot say what its thread and the kernel still hold, so read on for a little waiting and for more than
    // both can hold.
    constexpr std::size_t buffered_bytes = std::size_t{16} << 20;
    const std::size_t last_byte = bytes_ + buffered_bytes;
    const std::size_t last_message = messages_ + 2 * std::size_t{queued_messages};
    std::chrono::steady_clock::duration patience = std::chrono::milliseconds(200);
    while (patience.count() > 0 && (bytes_ < last_byte || messages_ < last_message)) {
      if (receive()) continue;
      const auto before = std::chrono::steady_clock::now();
      bound_.wait(ZMQ_POLLIN, queue_.stop(), queue_.stop(), std::chrono::ceil<std::chrono::milliseconds>(patience));
      patience -= std::chrono::steady_clock::now() - before;
    }
  }

 private:
  /// Queues some of the messages that are there, if any are.
  bool receive() {
    if (is_raised(queue_.stop())) throw Stopped();
    zmq::message_t message;
    int count = 0;
    for (; count < queued_messages && bound_.socket.recv(message, zmq::recv_flags::dontwait); ++count) {
      const char* const peer = zmq_msg_gets(message.handle(), "Peer-Address");
      if (const std::string_view client = peer != nullptr ? peer : "unknown"; client != client_) {
        flush();
        client_ = client;
        const std::int64_t line = splitter_ ? splitter_->line() : 1;
        splitter_ = std::make_unique<ClientSplitter>(request_, client_, queue_, line);
      }
      lines_ += message.to_string_view();
      if (!message.to_string_view().ends_with('\n')) lines_ += '\n';
      bytes_ += message.size() + 1;
      if (lines_.size() >= usual_split_bytes) flush();
    }
    flush();
    messages_ += count;
    return count != 0;
  }

  void flush() {
    if (splitter_) splitter_->take(std::exchange(lines_, {}));
  }

  const SourceRequest& request_;
  BoundSocket& bound_;
  SplitQueue& queue_;
  std::string client_;
  std::unique_ptr<ClientSplitter> splitter_;
  std::string lines_;
  std::size_t bytes_ = 0;
  std::size_t messages_ = 0;
};

class ZmqOutlet final : public Outlet {
 public:
  explicit ZmqOutlet(const Address& address)
      : target_(address.target()), bound_(std::make_shared<BoundSocket>(address, zmq::socket_type::push)) {}

  void write(std::string_view rows, const Event& stop) override {
    with_zmq(target_, [&] {
      while (!rows.empty()) {
        const std::size_t size = message_format().leading_rows(rows);
        zmq::message_t message = counted_message(rows.substr(0, size));
        while (!bound_->socket.send(message, zmq::send_flags::dontwait)) {
          no_peer_.waiting();
          bound_->wait(ZMQ_POLLOUT, stop, stop, glance);
          if (is_raised(stop)) throw Stopped();
        }
        no_peer_.restart();
        rows.remove_prefix(size);
      }
    });
  }

  void flush(const Event& stop) override {
    while (unsent_.use_count() > 1) {
      no_peer_.waiting();
      wait_for(Descriptor(), 0, stop, std::chrono::steady_clock::now() + std::chrono::milliseconds(1));
    }
    no_peer_.restart();
  }

  /// Only closing the context tells that every message has left, and nothing interrupts that. So another thread does
  /// it, which we can leave behind.
  void finish(const Event& stop) override {
    bound_->socket.set(zmq::sockopt::linger, -1);
    const auto closed = std::make_shared<const Event>();
    start_thread([bound = std::move(bound_), closed]() mutable {
      bound.reset();
      closed->raise();
    }).detach();
    while (!wait_for(closed->descriptor(), POLLIN, stop, std::chrono::steady_clock::now() + glance)) no_peer_.waiting();
  }

 private:
  static constexpr std::chrono::milliseconds glance{100};

  struct Unsent {};

  /// ZeroMQ frees a message as it hands it to the kernel, and has no other way of telling that it did.
  [[nodiscard]] zmq::message_t counted_message(std::string_view rows) const {
    using Held = std::pair<std::string, std::shared_ptr<const Unsent>>;
    auto held = std::make_unique<Held>(rows, unsent_);
    zmq::message_t message(
        held->first.data(), rows.size(), [](void*, void* hint) { delete static_cast<Held*>(hint); }, held.get());
    std::ignore = held.release();
    return message;
  }

  std::shared_ptr<const Unsent> unsent_ = std::make_shared<const Unsent>();  ///< Shared by each message in a queue.
  std::string target_;
  std::shared_ptr<BoundSocket> bound_;
  WaitNotice no_peer_{target_ +
                      ": rows are waiting for a PULL socket to take them, and the job cannot end before one does"};
};

Producer read_zmq(const SourceRequest& request) {
  if (foreign_encoding(request.address)) request.address.refuse("ZeroMQ messages are UTF-8; leave out `encoding`");
  const auto bound = with_zmq(request.address.target(),
                              [&] { return std::make_shared<BoundSocket>(request.address, zmq::socket_type::pull); });
  return [request, bound](SplitQueue& queue) {
    with_zmq(request.address.target(), [&] { ZmqReader(request, *bound, queue).run(); });
  };
}

class ZmqConnector final : public Connector {
 public:
  ZmqConnector() : Connector({.scheme = "zmq+tcp://", .listens = true}) {}

  [[nodiscard]] const Format& choose_format(const Address& address, std::string_view /*path*/) const override {
    const auto named = address.option("format");
    if (named && std::ranges::count(message_format().info().names, *named) == 0) {
      address.refuse("ZeroMQ messages hold JSON Lines; leave out `format`, or use `tcp://`");
    }
    return message_format();
  }

  [[nodiscard]] std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) const override {
    return make_queued_source(request, read_zmq(request), std::move(wake));
  }

  [[nodiscard]] std::optional<SinkClaim> check_sink(const SinkRequest& request) const override {
    return SinkClaim{target_of(request), "socket"};
  }

  [[nodiscard]] std::unique_ptr<Sink> open_sink(SinkGroup& group, std::size_t index) const override {
    const Address address(group.requests[index].address);
    auto outlet = with_zmq(address.target(), [&] { return std::make_unique<ZmqOutlet>(address); });
    return make_queued_sink(group, index, std::move(outlet), Frame());
  }
};

}  // namespace

std::vector<const Connector*> zeromq_connectors() { return {new ZmqConnector}; }

}  // namespace cleave::io
