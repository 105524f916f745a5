#pragma once

#include <memory>
#include <string>

#include "runtime/io/outlet.hpp"
#include "runtime/io/queued_source.hpp"
#include "runtime/io/sink.hpp"
#include "runtime/io/text/line_format.hpp"

// The first two take their port at once, or throw a RunError.
namespace cleave::io {

Producer read_tcp(const SourceRequest& request);

/// Gives each client the header, then the rows that are written while it is connected. Rows wait for a first client,
/// as do those that the last one to leave may not have read.
std::unique_ptr<Outlet> write_tcp(const Address& address, const LineFormat& format, std::string header);

/// For an output with `to=`. It takes no port, and needs the Switchboard of the source that has.
std::unique_ptr<Sink> reply_tcp(const SinkRequest& request, Wake wake);

}  // namespace cleave::io
