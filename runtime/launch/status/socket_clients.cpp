#include "runtime/launch/status/socket_clients.hpp"

#include <sys/socket.h>

#include <asio/ip/tcp.hpp>
#include <filesystem>
#include <optional>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/sockets.hpp"

namespace cleave::launch {
namespace {

/// Of this end, if the descriptor is an Internet socket that has a peer.
std::optional<std::uint16_t> port_of_connection(int descriptor) {
  asio::ip::tcp::endpoint end;
  const auto ask = [&](auto call) {
    auto size = static_cast<socklen_t>(end.capacity());
    return call(descriptor, end.data(), &size) == 0;
  };
  if (!ask(::getpeername) || !ask(::getsockname)) return std::nullopt;
  if (end.data()->sa_family != AF_INET && end.data()->sa_family != AF_INET6) return std::nullopt;
  return end.port();
}

}  // namespace

std::vector<SocketClients> count_clients(const plan::Plan& plan, const io::Bindings& bindings) {
  std::vector<SocketClients> sockets;
  const auto add = [&](const auto& streams, const std::vector<std::string>& addresses) {
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      const io::Address address(addresses[index]);
      if (address.is_socket()) sockets.push_back({streams[index].name, io::host_and_port(address).port});
    }
  };
  add(plan.inputs, bindings.sources);
  add(plan.outputs, bindings.sinks);
  if (sockets.empty()) return sockets;

  std::error_code error;
  const std::filesystem::directory_iterator descriptors("/proc/self/fd", error);
  if (error) return {};
  for (const std::filesystem::directory_entry& entry : descriptors) {
    const auto port = port_of_connection(columns::parse_i32(entry.path().filename().native()).value_or(-1));
    for (SocketClients& socket : sockets) socket.clients += socket.port == port ? 1 : 0;
  }
  return sockets;
}

}  // namespace cleave::launch
