#include "runtime/io/sink.hpp"

#include <fmt/format.h>

#include <set>

#include "runtime/io/connector.hpp"
#include "runtime/io/partitions/path_pattern.hpp"
#include "runtime/io/row_groups.hpp"

namespace cleave::io {
namespace {

const Connector& connector_for(const SinkRequest& request) {
  const Connector& named = connector_of(request.address);
  return request.plain && !named.info().remote ? connector_of("") : named;
}

}  // namespace

std::string target_of(const SinkRequest& request) {
  return request.plain ? request.address : Address(request.address).target();
}

Framing framing_of(const SinkRequest& request) {
  return request.plain ? Framing() : make_encoder(request.address, request.fields)->framing();
}

void check_sinks(const std::vector<SinkRequest>& requests) {
  std::set<std::string> places;
  for (const SinkRequest& request : requests) {
    if (request.plain && !connector_for(request).info().remote) continue;
    const Address address(request.address);
    const bool counts_rows = framing_of(request).heading != nullptr;
    const std::optional<SinkClaim> claim = connector_for(request).check_sink(request);
    if (counts_rows && request.grows) {
      address.refuse(fmt::format("a live job cannot write {}, whose header counts the rows; use csv or jsonl",
                                 format_of(address, address.target()).name()));
    }
    if (request.grows && !request.plain && has_row_groups(request.address, request.fields)) {
      address.refuse(fmt::format("a live job cannot write {}, which is unreadable until it ends; use csv or jsonl",
                                 format_of(address, address.target()).name()));
    }
    if (claim && !places.insert(claim->place).second) {
      address.refuse(fmt::format("two outputs go to this {}; give each its own", claim->noun));
    }
  }
}

std::vector<std::unique_ptr<Sink>> open_sinks(const std::vector<SinkRequest>& requests, const Wake& wake) {
  check_sinks(requests);
  for (const SinkRequest& request : requests) {
    const std::string target = target_of(request);
    if (request.plain || PathPattern::of(Address(request.address), request.fields)) continue;
    if (const auto unknown = unknown_in_braces(target, request.fields)) {
      warn(fmt::format("{}: {}; the braces stay in the name", target, *unknown));
    }
  }
  std::vector<std::unique_ptr<Sink>> sinks(requests.size());
  SinkGroup group{requests, wake, std::make_shared<std::vector<std::atomic<bool>>>(requests.size())};
  // Sockets come first, so that a port in use leaves no new file behind.
  for (const bool listening : {true, false}) {
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const Connector& connector = connector_for(requests[index]);
      if (connector.info().listens == listening) sinks[index] = connector.open_sink(group, index);
    }
  }
  return sinks;
}

std::unique_ptr<Sink> open_plain_sink(const std::string& path, const Wake& wake, bool grows) {
  return std::move(open_sinks({{.address = path, .fields = {}, .grows = grows, .plain = true}}, wake).front());
}

}  // namespace cleave::io
