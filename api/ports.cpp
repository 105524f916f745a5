#include "api/ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "api/replies.hpp"
#include "runtime/io/connectors/tcp/switchboard.hpp"
#include "runtime/launch/status/status_server.hpp"

namespace cleave::api {

Ports::Ports(const ir::Graph& graph, io::Bindings& bindings, std::string* status) {
  const auto choose = [this](const std::string& name, const io::Address& address) {
    return ports_.emplace_back(Port{name, io::choose_port(address)}).chosen.address;
  };
  const auto choose_each = [&](const auto& streams, std::vector<std::string>& addresses) {
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      const io::Address address(addresses[index]);
      if (address.is_socket()) addresses[index] = choose(streams[index].name, address);
    }
  };
  const std::vector<ReplyRoute> routes = find_reply_routes(graph, bindings);
  choose_each(graph.inputs, bindings.sources);
  for (const ReplyRoute& route : routes) {
    const std::string target = io::Address(bindings.sources[route.input]).target();
    std::string& sink = bindings.sinks[route.output];
    sink.replace(0, io::Address(sink).target().size(), target);
    switchboards_.push_back(io::Switchboard::open(target, route.direct));
  }
  choose_each(graph.outputs, bindings.sinks);
  if (status != nullptr && !status->empty()) *status = choose("status", launch::status_address(*status));
}

std::uint64_t Ports::dropped_replies() const {
  std::uint64_t count = 0;
  for (const std::shared_ptr<io::Switchboard>& switchboard : switchboards_) count += switchboard->dropped();
  return count;
}

void Ports::announce() const {
  if (std::ranges::none_of(ports_, [](const Port& port) { return static_cast<bool>(port.chosen.reservation); })) return;
  std::string lines;
  for (const Port& port : ports_) lines += fmt::format("listening: {} {}\n", port.name, port.chosen.for_clients);
  // In one write, so that a reader who sees any of it sees all.
  std::fwrite(lines.data(), 1, lines.size(), stderr);
}

}  // namespace cleave::api
