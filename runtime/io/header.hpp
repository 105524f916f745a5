#pragma once

#include <string>
#include <vector>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/layout.hpp"
#include "runtime/io/records.hpp"

namespace cleave::io {

/// A field matches a header's cell that is spelled the same, or else one for which this is the same.
std::string fold_name(std::string_view name);

/// For a header's cell whose name is repeated, `x_1`, `x_2` and so on, and for any other nothing. A field that matches
/// no cell itself may match these.
std::vector<std::string> number_repeats(const std::vector<std::string>& names);

/// The cells of a record, without their quotes.
std::vector<std::string> names_in(std::string_view text, const Record& record);

/// Whether a space follows each separator, as in a file that was typed or aligned by hand.
bool is_padded(std::string_view line, char separator);

/// Consumes a CSV file up to the end of its header, which completes the layout. A file with nothing but blank lines
/// and comments is consumed whole. Throws a RunError if no line names every field, or if that line is ambiguous.
/// `any_separator` lets the header choose one.
void read_header(Feed& feed, const std::string& name, const std::vector<graph::Field>& fields, bool any_separator,
                 Layout& layout);

/// Lets rows end in spare separators, or lack those that follow the header's `named_cells`, if the first two rows agree
/// on that: one row alone may hold a separator that lacks its quotes. Consumes nothing. `read_header` does this itself.
void allow_trailing_separators(Feed& feed, std::size_t named_cells, Layout& layout);

/// Takes one line of CSV for the header, which completes the layout, or else says what the line is, as Layout::fault.
std::optional<std::string> take_header(std::string_view line, const std::vector<graph::Field>& fields,
                                       bool any_separator, Layout& layout);

}  // namespace cleave::io
