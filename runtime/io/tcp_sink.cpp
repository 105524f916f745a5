#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>

#include "runtime/io/sockets.hpp"

namespace cleave::io {
namespace {

/// False if the client has left. A client that closed its socket earlier shows it only by refusing these bytes.
bool send_all(const Descriptor& client, std::string_view bytes, const Event& stop) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno == EAGAIN || errno == EINTR) {
      wait_for(client, POLLOUT, stop);
    } else {
      return false;
    }
  }
  return poll_now(client, 0) == 0;
}

/// Clients wait in the listener's backlog until there is something to write.
class TcpOutlet final : public Outlet {
 public:
  TcpOutlet(const Address& address, const OutputStyle& style)
      : listener_(listen_at(address)), header_(style.header), format_(style.format) {}

  void write(std::string_view rows, const Event& stop) override {
    while (!rows.empty()) {
      if (clients_.empty()) wait_for(listener_, POLLIN, stop);
      admit(stop);
      const std::string_view piece = rows.substr(0, leading_rows(rows, format_));
      std::erase_if(clients_, [&](const Descriptor& client) { return !send_all(client, piece, stop); });
      if (!clients_.empty()) rows.remove_prefix(piece.size());
    }
  }

  void finish(const Event& stop) override {
    admit(stop);
    // Closing a socket that has unread input would reset it, and lose the rows still on their way.
    for (const Descriptor& client : clients_) ::recv(client.get(), nullptr, INT_MAX, MSG_TRUNC);
    clients_.clear();
    listener_ = Descriptor();
  }

 private:
  void admit(const Event& stop) {
    for (int left = SOMAXCONN; left > 0 && poll_now(listener_, POLLIN) != 0; --left) {
      Descriptor client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (!client) {
        // Out of descriptors, most likely, and trying again at once would spin.
        if (clients_.empty())
          wait_for(Descriptor(), 0, stop, std::chrono::steady_clock::now() + std::chrono::milliseconds(50));
        return;
      }
      if (send_all(client, header_, stop)) clients_.push_back(std::move(client));
    }
  }

  Descriptor listener_;
  std::string header_;
  Format format_;
  std::vector<Descriptor> clients_;
};

}  // namespace

std::size_t leading_rows(std::string_view rows, Format format) {
  constexpr std::size_t usual_bytes = std::size_t{64} << 10;
  bool quoted = false;
  for (std::size_t at = 0, end = rows.find('\n', usual_bytes); end != std::string_view::npos;
       end = rows.find('\n', end + 1)) {
    if (format == Format::Csv && std::ranges::count(rows.substr(at, end - at), '"') % 2 == 1) quoted = !quoted;
    if (!quoted) return end + 1;
    at = end;
  }
  return rows.size();
}

std::unique_ptr<Outlet> write_tcp(const Address& address, const OutputStyle& style) {
  return std::make_unique<TcpOutlet>(address, style);
}

}  // namespace cleave::io
