#pragma once

#include <string>
#include <vector>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/formats/csv/header_names.hpp"
#include "runtime/io/formats/csv/layout.hpp"
#include "runtime/io/formats/csv/records.hpp"

namespace cleave::io {

/// Consumes a first line such as `sep=;`, which spreadsheets obey, and gives its separator. Follows `open_text`.
std::optional<char> take_separator_line(Feed& feed);

/// Consumes a CSV file up to the end of its header, which completes the layout. A file with nothing but blank lines
/// and comments is consumed whole. Throws a RunError if no line names every field that has no fallback, or if that line
/// is ambiguous or comes after rows. `any_separator` lets the header choose one. Gives the header's cells.
std::vector<std::string> read_header(Feed& feed, const std::string& name, FileFields& fields, bool any_separator,
                                     CsvLayout& layout);

/// Completes the layout of a CSV file that has no header, by its first rows. Consumes nothing.
void read_without_header(Feed& feed, FileFields& fields, CsvLayout& layout);

/// Takes one line of CSV for the header, which completes the layout, or else says what the line is, as
/// TextLayout::fault.
std::optional<std::string> take_header(std::string_view line, const std::vector<ir::Field>& fields, bool any_separator,
                                       CsvLayout& layout);

}  // namespace cleave::io
