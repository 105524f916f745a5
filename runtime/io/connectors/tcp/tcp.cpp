#include "runtime/io/connectors/tcp/tcp.hpp"

#include <fmt/format.h>

#include "runtime/io/connector.hpp"
#include "runtime/io/queued_sink.hpp"
#include "runtime/io/replies.hpp"

namespace cleave::io {
namespace {

class TcpConnector final : public Connector {
 public:
  TcpConnector() : Connector({.scheme = "tcp://", .listens = true}) {}

  [[nodiscard]] const LineFormat& choose_format(const Address& address, std::string_view path) const override {
    const Format& format = choose_file_format(address, path);
    if (const auto* const of_lines = dynamic_cast<const LineFormat*>(&format)) return *of_lines;
    address.refuse(fmt::format("a socket carries no {}; use `format=jsonl`", format.info().noun));
  }

  [[nodiscard]] std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) const override {
    return make_queued_source(request, read_tcp(request), std::move(wake));
  }

  [[nodiscard]] std::optional<SinkClaim> check_sink(const SinkRequest& request) const override {
    return SinkClaim{target_of(request), "socket"};
  }

  [[nodiscard]] std::unique_ptr<Sink> open_sink(SinkGroup& group, std::size_t index) const override {
    const SinkRequest& request = group.requests[index];
    const Address address(request.address);
    if (takes_replies(address)) return reply_tcp(request, group.wake);
    return make_queued_sink(group, index, write_tcp(address, choose_format(address, ""), framing_of(request).header),
                            Frame());
  }
};

}  // namespace

std::vector<const Connector*> tcp_connectors() { return {new TcpConnector}; }

}  // namespace cleave::io
