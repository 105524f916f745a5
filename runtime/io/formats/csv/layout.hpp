#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/fields/element_columns.hpp"
#include "runtime/io/text/text_layout.hpp"

namespace cleave::io {

/// What a CSV line stands for whose cells are all empty and unquoted. Journals store these numbers.
enum class Blank : std::uint8_t { Unnamed = 0, Row = 1, Skip = 2 };

struct CsvLayout : TextLayout {
  CsvLayout() : TextLayout{.tabular = true} {}

  char separator = ',';  ///< A space stands for any run of blanks.
  bool padded = false;   ///< Spaces around a cell are no part of it.
  bool quoting = true;   ///< A quote may open a cell. Otherwise it is text.
  std::size_t cells = 0;
  std::size_t spare_cells = 0;           ///< The last of `cells`, which only spare separators make.
  std::vector<std::size_t> field_cells;  ///< Where each field starts, or ends if `names_elements`.

  char escape = 0;              ///< Makes text of a quote, separator, line break or escape that follows it.
  bool quotes_trusted = false;  ///< A quoted cell may hold lines that look like rows.
  bool quotes_all = false;      ///< The writer quotes every cell, so quotes do not tell a value from a null.
  bool bracketed = false;       ///< An array is one cell although there is no header.
  bool from_socket = false;     ///< No row is fatal.
  Blank blank = Blank::Unnamed;
  std::string header_line;  ///< Without its line break. Empty if a line like it would be a row.

  /// The cells of the arrays for whose elements a header has columns, one array after another.
  std::vector<std::size_t> element_cells;
  /// Where those of each field start, and then their number. Empty if there are none.
  std::vector<std::size_t> element_starts;
  ColumnRuns runs;  ///< For matching a header, so it is not stored.

  [[nodiscard]] bool names_elements(std::size_t field) const {
    return !element_starts.empty() && element_starts[field] != element_starts[field + 1];
  }
  /// Whether the field, if it is an array, takes a cell for each element.
  [[nodiscard]] bool spreads(std::size_t field) const { return (!header && !bracketed) || names_elements(field); }
  [[nodiscard]] std::size_t cells_of(std::size_t field, const ir::Type& type) const {
    return spreads(field) ? type.elements() : 1;
  }
  [[nodiscard]] std::size_t cell_of(std::size_t field, std::size_t element) const {
    return names_elements(field) ? element_cells[element_starts[field] + element] : field_cells[field] + element;
  }

  static void tags(auto visit) {
    TextLayout::tags(visit);
    visit("separator", &CsvLayout::separator);
    visit("padded", &CsvLayout::padded);
    visit("quoting", &CsvLayout::quoting);
    visit("cells", &CsvLayout::cells);
    visit("spare_cells", &CsvLayout::spare_cells);
    visit("field_cells", &CsvLayout::field_cells);
    visit("element_cells", &CsvLayout::element_cells);
    visit("element_starts", &CsvLayout::element_starts);
    visit("escape", &CsvLayout::escape);
    visit("quotes_trusted", &CsvLayout::quotes_trusted);
    visit("quotes_all", &CsvLayout::quotes_all);
    visit("bracketed", &CsvLayout::bracketed);
    visit("from_socket", &CsvLayout::from_socket);
    visit("blank", &CsvLayout::blank);
    visit("header_line", &CsvLayout::header_line);
  }
};

/// From `sep=`. A space stands for any run of blanks.
std::optional<char> named_separator(const Address& address);
/// The separator where neither `sep=` nor a header gives one.
char usual_separator(const Address& address, std::string_view path);

/// Checks a source's options. With a header, the separator and the cells are still to be found.
CsvLayout csv_layout_of(const Address& address, std::string_view path, const std::vector<ir::Field>& fields);

/// Gives the cells of a record to the fields in order, as in a file with no header.
void take_cells_in_order(const std::vector<ir::Field>& fields, CsvLayout& layout);

}  // namespace cleave::io
