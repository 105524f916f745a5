#include "runtime/io/formats/csv/layout.hpp"

#include <fmt/format.h>

namespace cleave::io {
namespace {

char escape_of(const Address& address, const CsvLayout& layout) {
  const auto value = address.option("escape");
  if (!value) return 0;
  if (value->size() != 1 || value->front() <= ' ' || value->front() == '"' || value->front() == layout.separator) {
    address.refuse(
        "`escape` takes one ASCII character other than a quote, a blank or the separator, as in `escape=\\`");
  }
  return value->front();
}

}  // namespace

std::optional<char> named_separator(const Address& address) {
  const auto value = address.option("sep");
  if (!value) return {};
  if (value == "tab" || value == "\\t") return '\t';
  if (value == "space") return ' ';
  if (value->size() != 1 || value->find_first_of("\"\r\n") == 0 || static_cast<signed char>(value->front()) <= 0) {
    address.refuse(
        fmt::format("`sep` takes `tab`, `space` or one ASCII character other than a quote, not `{}`", *value));
  }
  return value->front();
}

char usual_separator(const Address& address, std::string_view path) {
  return address.option("format") == "tsv" || extension_of(path) == "tsv" ? '\t' : ',';
}

CsvLayout csv_layout_of(const Address& address, std::string_view path, const std::vector<ir::Field>& fields) {
  CsvLayout layout;
  static_cast<TextLayout&>(layout) = text_layout_of(address);
  layout.tabular = true;
  layout.decimal = address.choice("decimal", ",", ".", false) ? ',' : '.';
  layout.thousands = address.option("decimal").has_value();
  layout.separator = named_separator(address).value_or(usual_separator(address, path));
  layout.header = address.choice("header", "yes", "no", true);
  layout.quoting = address.choice("quote", "yes", "no", true);
  layout.quotes_trusted = address.option("quote") == "yes";
  layout.escape = escape_of(address, layout);
  if (address.option("blank")) layout.blank = address.choice("blank", "row", "skip", false) ? Blank::Row : Blank::Skip;
  layout.from_socket = address.is_socket();
  layout.runs = column_runs(address, fields);
  if (!layout.header && !layout.runs.empty())
    address.refuse("`FIELD=FIRST..LAST` needs a header; leave out `header=no`");
  if (!layout.header) take_cells_in_order(fields, layout);
  return layout;
}

void take_cells_in_order(const std::vector<ir::Field>& fields, CsvLayout& layout) {
  layout.cells = 0;
  layout.field_cells.clear();
  for (std::size_t field = 0; field < fields.size(); ++field) {
    layout.field_cells.push_back(layout.cells);
    layout.cells += layout.cells_of(field, fields[field].type);
  }
}

}  // namespace cleave::io
