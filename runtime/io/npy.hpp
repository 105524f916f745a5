#pragma once

#include <cstdint>
#include <string>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/collector.hpp"

// NumPy's `.npy` files: a header that gives element type and shape, then the elements. The first dimension is the rows.
namespace cleave::io {

/// Consumes the header, which completes the layout, and gives the number of rows. Throws a RunError if the header is
/// damaged or does not suit the field.
std::uint64_t read_npy_header(Feed& feed, const std::string& name, const graph::Field& field, Layout& layout);

/// The header of so many rows of this type. Its size does not depend on their number.
std::string npy_header(const graph::Type& type, std::uint64_t rows);

/// A block holds whole rows, so where it starts is never a guess.
ParsedBlock parse_npy(const Block& block, Collector collector);

/// Appends a row's elements. All NaNs become one, since a NaN's sign and payload depend on how it was computed.
void write_npy_row(std::string& out, const data::Column& column, std::size_t row);

}  // namespace cleave::io
