#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <asio/ip/tcp.hpp>
#include <chrono>
#include <map>
#include <mutex>
#include <sstream>
#include <vector>

#include "runtime/io/connectors/tcp/switchboard.hpp"
#include "runtime/io/connectors/tcp/tcp.hpp"
#include "runtime/io/live/sender_roll.hpp"
#include "runtime/io/sockets.hpp"
#include "runtime/io/text/client_splitter.hpp"

namespace cleave::io {
namespace {

/// The microsecond of the call, but above any before it and above `taken`, whatever the clock does. So neither another
/// input nor a resumed job, whose state and journal hold the numbers of clients that are gone, gives one of them again.
std::int64_t next_client_number(std::int64_t taken = 0) {
  static std::mutex mutex;
  static std::int64_t last = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const std::lock_guard lock(mutex);
  return last = std::max<std::int64_t>({last + 1, taken + 1, now});
}

/// Reads one piece from each ready client in turn. While the queue is full it reads none.
class TcpServer {
 public:
  TcpServer(const SourceRequest& request, const Descriptor& listener, Switchboard* switchboard, SplitQueue& queue)
      : request_(request),
        listener_(listener),
        switchboard_(switchboard),
        queue_(queue),
        roll_(request.address, queue, [poller = poller_] { poller->interrupt(); }) {}
  TcpServer(const TcpServer&) = delete;
  TcpServer& operator=(const TcpServer&) = delete;

  ~TcpServer() {
    while (!clients_.empty()) release(clients_.begin()->second, false);
  }

  void run() {
    roll_.forget_earlier();
    poller_->watch(queue_.end().descriptor(), EPOLLIN, ending_key);
    poller_->watch(queue_.stop().descriptor(), EPOLLIN, ending_key);
    poller_->watch(listener_, EPOLLIN, listener_key);
    for (bool goes_on = true; goes_on;) goes_on = serve(poller_->wait(mind_timers()));
    if (poll_now(queue_.stop().descriptor(), POLLIN) != 0) throw Stopped();
    int left = SOMAXCONN;
    do {
      left -= admit(left);
      if (clients_.empty()) return;
      while (!clients_.empty()) drain(clients_.begin()->second);
    } while (left > 0);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::int64_t interrupted_key = 0;
  static constexpr std::int64_t ending_key = -1;
  static constexpr std::int64_t listener_key = -2;
  static constexpr std::size_t piece_bytes = std::size_t{64} << 10;

  struct Client {
    Client(TcpServer& server, std::shared_ptr<Connection> accepted)
        : connection(std::move(accepted)), splitter(server.request_, connection->name, server.queue_, 1, sender()) {}
    [[nodiscard]] std::uint64_t sender() const { return static_cast<std::uint64_t>(connection->number); }

    std::shared_ptr<Connection> connection;
    ClientSplitter splitter;
  };

  /// What one read of a client gave.
  struct Piece {
    enum class Kind : std::uint8_t { Bytes, End, Failure };
    Client* client;
    Kind kind;
    std::string_view bytes{};
  };

  /// Says how long to wait for clients.
  std::chrono::milliseconds mind_timers() {
    const Clock::time_point now = Clock::now();
    if (listens_again_ && now >= *listens_again_) {
      listens_again_.reset();
      poller_->watch(listener_, EPOLLIN, listener_key);
    }
    if (now >= finds_idle_) {
      finds_idle_ = roll_.find_idle([this](std::uint64_t sender) {
        const Connection& connection = *clients_.at(static_cast<std::int64_t>(sender)).connection;
        return connection.intake() != Intake::Stalled && (poll_now(connection.socket, POLLIN) & POLLIN) != 0;
      });
    }
    const Clock::duration wait = std::min(finds_idle_, listens_again_.value_or(finds_idle_)) - now;
    return std::chrono::ceil<std::chrono::milliseconds>(std::min<Clock::duration>(wait, std::chrono::hours(1)));
  }

  /// False once the source is to end.
  bool serve(std::span<const epoll_event> ready) {
    std::size_t used = 0;
    for (const epoll_event& event : ready) {
      const std::int64_t key = Poller::key_of(event);
      if (key == ending_key) {
        queue_pieces();
        return false;
      }
      if (key == interrupted_key) std::erase_if(parked_, [this](std::int64_t number) { return unpark(number); });
      if (key <= 0) continue;
      Client& client = clients_.at(key);
      if (must_wait(client)) {
        poller_->forget(client.connection->socket);
        parked_.push_back(key);
        continue;
      }
      used += pieces_.emplace_back(receive(client, used)).bytes.size();
      if (used + piece_bytes <= buffer_.size()) continue;
      queue_pieces();
      used = 0;
    }
    queue_pieces();
    return true;
  }

  [[nodiscard]] bool must_wait(const Client& client) const {
    return client.connection->intake() != Intake::Open || roll_.gives_way(client.sender());
  }

  bool unpark(std::int64_t number) {
    const Client& client = clients_.at(number);
    if (must_wait(client)) return false;
    poller_->watch(client.connection->socket, EPOLLIN, number);
    return true;
  }

  Piece receive(Client& client, std::size_t at) {
    if (client.connection->is_cut_off) return {&client, Piece::Kind::Failure};
    const ssize_t got = ::recv(client.connection->socket.get(), &buffer_[at], piece_bytes, 0);
    if (got > 0) return {&client, Piece::Kind::Bytes, {&buffer_[at], static_cast<std::size_t>(got)}};
    if (got == 0) return {&client, Piece::Kind::End};
    return {&client, errno == EAGAIN || errno == EINTR ? Piece::Kind::Bytes : Piece::Kind::Failure};
  }

  /// The job is woken once for them all.
  void queue_pieces() {
    const SplitQueue::Burst burst(queue_);
    // A client that connected before these bytes were sent must hold back the watermark that they bring.
    if (!listens_again_ && poll_now(listener_, POLLIN) != 0 && admit(SOMAXCONN) == 0) {
      // Out of descriptors, most likely. The client waits in the backlog.
      poller_->forget(listener_);
      listens_again_ = Clock::now() + std::chrono::milliseconds(50);
    }
    for (const Piece& piece : pieces_) take(piece);
    pieces_.clear();
  }

  /// Its client is gone afterwards, unless it holds bytes.
  void take(const Piece& piece) {
    Client& client = *piece.client;
    Connection& connection = *client.connection;
    if (piece.kind == Piece::Kind::Bytes) {
      roll_.hear(client.sender());
      client.splitter.take(piece.bytes);
      connection.accepted_line = client.splitter.queued_line();
      if (switchboard_ != nullptr) switchboard_->pace(connection);
      return;
    }
    client.splitter.finish(!connection.is_cut_off);
    connection.accepted_line = client.splitter.queued_line();
    connection.has_ended = true;
    roll_.leave(client.sender());
    release(client, piece.kind == Piece::Kind::Failure);
  }

  void release(Client& client, bool failed) {
    const std::shared_ptr<Connection> connection = client.connection;
    poller_->forget(connection->socket);
    clients_.erase(connection->number);
    if (switchboard_ != nullptr) switchboard_->leave(*connection, failed);
  }

  [[nodiscard]] bool has_room() const {
    if (has_room_for_client(listener_.get(), Clients::Senders)) return true;
    if (switchboard_ == nullptr) return clients_.empty();
    return poll_now(listener_, POLLIN) != 0 && switchboard_->make_room();
  }

  /// How many, up to the `most`.
  int admit(int most) {
    int count = 0;
    for (; count < most && has_room(); ++count) {
      asio::ip::tcp::endpoint peer;
      auto size = static_cast<socklen_t>(peer.capacity());
      Descriptor socket(::accept4(listener_.get(), peer.data(), &size, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (!socket) break;
      const auto connection = std::make_shared<Connection>(std::move(socket), next_client_number(),
                                                           (std::ostringstream() << peer).str(), poller_);
      const Client& client = clients_.try_emplace(connection->number, *this, connection).first->second;
      poller_->watch(connection->socket, EPOLLIN, connection->number);
      if (switchboard_ != nullptr) switchboard_->join(connection);
      roll_.join(client.sender(), client.splitter.name());
    }
    return count;
  }

  /// Reads what our kernel holds, and as much again as the client's may, but does not wait.
  void drain(Client& client) {
    constexpr std::size_t send_buffer_bytes = std::size_t{4} << 20;
    int arrived = 0;
    ::ioctl(client.connection->socket.get(), FIONREAD, &arrived);
    for (std::size_t total = 0;
         total < arrived + send_buffer_bytes && client.connection->intake() != Intake::Stalled;) {
      const Piece piece = receive(client, 0);
      take(piece);
      if (piece.kind != Piece::Kind::Bytes) return;
      if (piece.bytes.empty()) break;
      total += piece.bytes.size();
    }
    client.splitter.finish(false);
    release(client, false);
  }

  const SourceRequest& request_;
  const Descriptor& listener_;
  Switchboard* switchboard_;  ///< Null unless the job replies.
  SplitQueue& queue_;
  std::shared_ptr<Poller> poller_ = std::make_shared<Poller>();
  SenderRoll roll_;
  std::map<std::int64_t, Client> clients_;
  std::vector<std::int64_t> parked_;  ///< Those that had to wait, and that the poller has forgotten meanwhile.
  Deadline listens_again_;
  Clock::time_point finds_idle_{};
  std::string buffer_ = std::string(4 * piece_bytes, '\0');
  std::vector<Piece> pieces_;  ///< In the buffer, and not yet queued.
};

}  // namespace

Producer read_tcp(const SourceRequest& request) {
  if (request.from) next_client_number(static_cast<std::int64_t>(request.from->number()));
  const auto listener = std::make_shared<const Descriptor>(listen_at(request.address));
  return [request, listener, switchboard = Switchboard::find(request.address.target())](SplitQueue& queue) {
    TcpServer(request, *listener, switchboard.get(), queue).run();
  };
}

}  // namespace cleave::io
