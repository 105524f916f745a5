#pragma once

#include <string>
#include <vector>

#include "runtime/io/fields/element_columns.hpp"
#include "runtime/io/formats/csv/records.hpp"

// Which cell of a CSV header names which field.
namespace cleave::io {

/// A field matches a header's cell that is spelled the same, or else one for which this is the same.
std::string fold_name(std::string_view name);

/// For a header's cell whose name is repeated, `x_1`, `x_2` and so on, and for any other nothing. A field that matches
/// no cell itself may match these.
std::vector<std::string> number_repeats(const std::vector<std::string>& names);

/// The cells of a record, without their quotes.
std::vector<std::string> names_in(std::string_view text, const Record& record, const CsvLayout& layout = {});

/// Whether a space follows each separator, as in a file that was typed or aligned by hand.
bool is_padded(std::string_view line, char separator);

/// How well one line serves as the header.
struct NameMatch {
  std::vector<std::size_t> field_cells;
  std::vector<std::string> missing;  ///< In backquotes.
  std::vector<std::size_t> lacking;  ///< The places of those among the fields.
  std::string ambiguity;
  /// For each of `field_cells`, the cells of the field's elements. Empty unless it is an array that has one for each.
  std::vector<std::vector<std::size_t>> element_cells;
};

NameMatch match_names(const std::vector<std::string>& names, const std::vector<ir::Field>& fields,
                      const ColumnRuns& runs = {});

}  // namespace cleave::io
