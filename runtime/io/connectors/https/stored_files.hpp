#pragma once

#include <memory>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/connectors/https/download.hpp"

// One version of a file on a server that gives ranges, to be read at any offset.
namespace cleave::io::http {

/// For a shard. Threads fetch at once the ranges that it is told to `expect`, so that a shard which opens its next
/// splits early parses one while the others arrive. Any other read is a request of its own.
std::unique_ptr<StoredFile> open_for_ranges(Request request, Version version);

/// For a format that reads a little here and there. Reads backwards from the end, as of a footer, are requests of their
/// own. Any other fetches the whole file, as for an array in Fortran order.
std::unique_ptr<StoredFile> open_for_probing(Request request, Version version, const Event& stop);

}  // namespace cleave::io::http
