#include "runtime/launch/status/socket_clients.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <asio/ip/tcp.hpp>
#include <filesystem>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/sockets.hpp"

namespace cleave::launch {
namespace {

struct Connections {
  std::uint16_t port = 0;  ///< Of this end.
  std::size_t count = 0;
};

/// One for a connected TCP socket, and those in its backlog for one that listens, since a sink accepts none until it
/// has rows.
Connections connections_of(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 || info.tcpi_state == TCP_CLOSE) return {};
  asio::ip::tcp::endpoint end;
  size = static_cast<socklen_t>(end.capacity());
  if (::getsockname(descriptor, end.data(), &size) != 0) return {};
  // Linux gives the length of a listener's backlog in this field.
  return {end.port(), info.tcpi_state == TCP_LISTEN ? info.tcpi_unacked : 1};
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
    const auto [port, count] = connections_of(columns::parse_i32(entry.path().filename().native()).value_or(-1));
    for (SocketClients& socket : sockets) socket.clients += socket.port == port ? count : 0;
  }
  return sockets;
}

}  // namespace cleave::launch
