#include "runtime/io/sockets.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

#include <algorithm>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

using asio::ip::tcp;

tcp::endpoint resolve(const Address& address) {
  const std::string& target = address.target();
  auto [host, port] = host_and_port(address);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  asio::io_context context;
  std::error_code error;
  const auto found = tcp::resolver(context).resolve(host == "*" ? "0.0.0.0" : host, std::to_string(port),
                                                    tcp::resolver::numeric_service, error);
  if (error) throw RunError(target + ": error: cannot find the host `" + host + "`: " + error.message());
  // Clients of `localhost` mostly mean IPv4.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

[[noreturn]] void fail_to_listen(const Address& address) {
  if (errno != EADDRINUSE) fail_system(address.target(), "listen");
  throw RunError(address.target() +
                 ": error: the port is in use; choose another, or stop the program that listens there");
}

/// Two such sockets may have one port, as long as only one of them listens.
Descriptor bound_socket(const Address& address, const tcp::endpoint& endpoint) {
  Descriptor socket(::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) fail_to_listen(address);
  const int yes = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (::bind(socket.get(), endpoint.data(), endpoint.size()) != 0) fail_to_listen(address);
  return socket;
}

std::string host_for_clients(const asio::ip::address& host) {
  if (host.is_unspecified()) return host.is_v4() ? "127.0.0.1" : "[::1]";
  return host.is_v4() ? host.to_string() : "[" + host.to_string() + "]";
}

}  // namespace

HostAndPort host_and_port(const Address& address) {
  const std::string& target = address.target();
  const std::string rest = target.substr(target.find("//") + 2);
  const std::size_t colon = rest.rfind(':');
  const int port = colon == std::string::npos ? -1 : columns::parse_i32(rest.substr(colon + 1)).value_or(-1);
  if (colon == 0 || port < 0 || port > UINT16_MAX) {
    address.refuse("a socket needs HOST:PORT, such as 127.0.0.1:9000, with a port up to 65535, or 0 for any free one");
  }
  return {rest.substr(0, colon), static_cast<std::uint16_t>(port)};
}

Descriptor listen_at(const Address& address) {
  Descriptor listener = bound_socket(address, resolve(address));
  // Accepted sockets inherit these.
  const int yes = 1;
  ::setsockopt(listener.get(), SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof yes);
  ::setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  if (::listen(listener.get(), SOMAXCONN) != 0) fail_to_listen(address);
  return listener;
}

ChosenPort choose_port(const Address& address) {
  tcp::endpoint endpoint = resolve(address);
  const std::string& target = address.target();
  ChosenPort chosen{address.shown(), {}};
  if (endpoint.port() == 0) {
    chosen.reservation = bound_socket(address, endpoint);
    auto size = static_cast<socklen_t>(endpoint.size());
    if (::getsockname(chosen.reservation.get(), endpoint.data(), &size) != 0) fail_to_listen(address);
    const std::size_t port = target.rfind(':') + 1;
    chosen.address.replace(port, target.size() - port, std::to_string(endpoint.port()));
  }
  chosen.for_clients = fmt::format("{}//{}:{}", target.substr(0, target.find("//")),
                                   host_for_clients(endpoint.address()), endpoint.port());
  return chosen;
}

bool has_room_for_client(int listener, Clients clients) {
  constexpr rlim_t reserved = 256;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t room = limit.rlim_cur - std::min(limit.rlim_cur / 4, reserved);
  // A new descriptor has the lowest free number, so this also counts those of the job's other sockets.
  const Descriptor next(::fcntl(listener, F_DUPFD_CLOEXEC, 0));
  return next && static_cast<rlim_t>(next.get()) < (clients == Clients::Readers ? room / 2 : room);
}

}  // namespace cleave::io
