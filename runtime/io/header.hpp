#pragma once

#include <string>
#include <vector>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/layout.hpp"

namespace cleave::io {

/// Consumes a CSV file up to the end of its header, which completes the layout. A file with nothing but blank lines
/// and comments is consumed whole. Throws a RunError if no line names every field, or if that line is ambiguous.
/// `any_separator` lets the header choose one.
void read_header(Feed& feed, const std::string& name, const std::vector<graph::Field>& fields, bool any_separator,
                 Layout& layout);

}  // namespace cleave::io
