#include "runtime/io/formats/csv/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/text/cells.hpp"

namespace cleave::io {
namespace {

constexpr std::string_view escape_hint = "if a backslash makes text of the character after it, add `escape=\\`";

bool has_the_cells(const Record& record, const CsvLayout& layout) {
  return record.count == layout.cells &&
         std::ranges::all_of(std::span(record.cells).last(layout.spare_cells), &Record::Cell::empty);
}

bool holds_value(std::string_view text, const ir::Type& type, bool spread, const CsvLayout& layout) {
  if (spells_null(layout, type, text)) return type.optional;
  if (type.is_array() && !spread) return columns::trim_blanks(text).starts_with('[');
  columns::Text unused;
  return read_scalar(layout, type.scalar, text, reinterpret_cast<std::byte*>(&unused));
}

/// Whether the first and the last line, and most of the others, are rows when quotes are text.
bool lines_are_rows(std::string_view lines, CsvLayout layout, const std::vector<ir::Field>& fields) {
  layout.quoting = false;
  Record line{.max_cells = layout.cells};
  split_record(lines, 0, true, layout, line);
  if (!has_the_cells(line, layout)) return false;
  // In prose, as in an address, a space follows a comma.
  const std::string prose = layout.padded || layout.separator == '\t' ? "\n\n" : std::string{layout.separator, ' '};
  std::int64_t lead = 0;
  for (std::size_t at = line.end; at < lines.size(); at = line.end) {
    split_record(lines, at, true, layout, line);
    if (line.kind == Record::Kind::Empty) continue;
    const bool is_prose = lines.substr(at, line.end - at).find(prose) != std::string_view::npos;
    lead += !is_prose && is_good_row(lines, line, layout, fields) ? 1 : -1;
  }
  return lead >= 0 && has_the_cells(line, layout);
}

}  // namespace

std::optional<std::string> wrong_count(std::string_view text, const Record& record, const CsvLayout& layout) {
  const std::size_t count = record.count;
  if (has_the_cells(record, layout)) return {};
  const std::size_t named = layout.cells - layout.spare_cells;
  std::string_view hint = "mend it, or pass over such rows with `bad=skip`";
  if (count > named) hint = "put quotes around a cell that holds the separator or a decimal comma";
  if (count > named && !layout.header) {
    hint = "declare a field for every cell, or put quotes around one that holds the separator or a decimal comma";
  }
  if (count > named && layout.escape == 0 && text.find(std::string{'\\', layout.separator}) != std::string_view::npos)
    hint = escape_hint;
  if (count == 1 && !layout.header) hint = "name the separator with `sep=`";
  if (text.starts_with('#')) hint = "to pass over such lines add `comment=#`";
  const std::string expected = count == named
                                   ? fmt::format("the first rows have {}", layout.cells)
                                   : fmt::format("{} {}", layout.header ? "the header has" : "the fields take", named);
  return fmt::format("{} has {} cell{}, but {}; {}", columns::describe_text(columns::trim_blanks(text)), count,
                     count == 1 ? "" : "s", expected, hint);
}

BadRow bad_quotes(std::string_view record, Record::Cell culprit, Record::Kind kind) {
  const std::string_view inside = record.substr(culprit.begin, culprit.end - culprit.begin);
  // A quote that swallowed line breaks and then closed badly has probably swallowed rows.
  const bool fatal = kind == Record::Kind::Unclosed || inside.find('\n') != std::string_view::npos;
  const std::string cause = fatal ? "the quote that opens a cell on this line is never closed"
                                  : "text follows the closing quote of the cell " + columns::describe_text(inside);
  const std::string_view line = record.substr(culprit.begin, record.find('\n', culprit.begin) - culprit.begin);
  const std::string_view hint = line.find("\\\"") != std::string_view::npos ? escape_hint : quote_hint;
  return {0, count_line_breaks(record.substr(0, culprit.begin)), fmt::format("{}; {}", cause, hint), fatal};
}

bool is_good_row(std::string_view text, const Record& record, const CsvLayout& layout,
                 const std::vector<ir::Field>& fields) {
  if (record.kind != Record::Kind::Cells || !has_the_cells(record, layout)) return false;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const ir::Type& type = fields[field].type;
    for (std::size_t element = 0; element < layout.cells_of(field, type); ++element) {
      const std::string_view cell = record.cells[layout.cell_of(field, element)].in(text);
      if (!holds_value(cell, type, layout.spreads(field), layout)) return false;
    }
  }
  return true;
}

std::optional<BadRow> swallowed_rows(std::string_view text, std::size_t at, const Record& record,
                                     const CsvLayout& layout, const std::vector<ir::Field>& fields) {
  const std::string_view lines = without_line_break(text.substr(at, record.end - at));
  const std::string_view first = lines.substr(0, lines.find('\n'));
  if (layout.quotes_trusted || !layout.quoting || layout.cells < 2 || first.size() == lines.size()) return {};
  if (layout.separator != ' ' && std::cmp_not_equal(std::ranges::count(first, layout.separator) + 1, layout.cells))
    return {};
  const auto is_bare_value = [&](const Record::Cell& cell) {
    return !cell.quoted && !cell.empty() && cell.in(text) != layout.null;
  };
  if (std::ranges::count(lines, '"') != 2 || std::ranges::none_of(record.cells, is_bare_value) ||
      !lines_are_rows(lines, layout, fields)) {
    return {};
  }
  return BadRow{
      .reason = fmt::format("a quote on this line makes one row of {} lines that each look like a row; add "
                            "`quote=no` if quotes are text in this file, or `quote=yes` if they enclose a cell",
                            count_line_breaks(lines) + 1),
      .fatal = !layout.from_socket};
}

bool repeats_header(std::string_view record, const CsvLayout& layout) {
  if (record.starts_with(byte_order_mark)) record.remove_prefix(byte_order_mark.size());
  return !layout.header_line.empty() && record == layout.header_line;
}

}  // namespace cleave::io
