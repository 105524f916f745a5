#include <algorithm>

#include "runtime/data/spelling.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/io/sink.hpp"
#include "runtime/io/style.hpp"

namespace cleave::io {
namespace {

using graph::Scalar;

bool needs_quotes(std::string_view cell, char separator) {
  const char other = separator == ' ' ? '\t' : separator;
  for (const char letter : cell) {
    if (letter == separator) return true;
    if (letter <= '"' && (letter == other || letter == '"' || letter == '\n' || letter == '\r')) return true;
  }
  return cell.empty() && separator == ' ';
}

/// Puts quotes around the text from `start` on, if it needs them.
void quote_from(std::string& out, std::size_t start, char separator) {
  const std::string_view cell = std::string_view(out).substr(start);
  if (!needs_quotes(cell, separator)) return;
  std::size_t from = out.size();
  out.append(std::ranges::count(cell, '"') + 2, '"');
  for (std::size_t to = out.size() - 1; from > start;) {
    const char letter = out[--from];
    out[--to] = letter;
    if (letter == '"') out[--to] = letter;
  }
  out[start] = '"';
}

void write_text(std::string& out, std::string_view text, const OutputStyle& style) {
  const std::size_t start = out.size();
  if (style.excel && text.substr(0, 1).find_first_of("=+-@\t\r") == 0) out += '\'';
  out += text;
  quote_from(out, start, style.separator);
}

}  // namespace

OutputStyle::OutputStyle(const Address& address, const std::vector<graph::Field>& fields)
    : format(address.format(address.place(), fields)),
      separator(address.separator().value_or(address.usual_separator(address.place()))),
      excel(address.choice("excel", "yes", "no", false)),
      null(address.option("null").value_or("")) {
  address.allow(format, {"format"}, {"header", "sep", "null", "excel"});
  if (format == Format::Npy && fields.front().type.optional) {
    address.refuse("the format `npy` cannot hold null; give `" + fields.front().name + "` a value with `??`");
  }
  quote_from(null, 0, separator);
  if (format != Format::Csv || !address.choice("header", "yes", "no", true)) return;
  for (const graph::Field& field : fields) {
    if (&field != fields.data()) header += separator;
    write_text(header, field.name, *this);
  }
  header += '\n';
}

struct Formatter::Style : OutputStyle {
  Style(const Address& address, const std::vector<graph::Field>& fields)
      : OutputStyle(address, fields),
        plain_scalars(std::string_view(",;|\t ").find(separator) != std::string_view::npos) {
    for (const graph::Field& field : fields) {
      std::string& key = keys.emplace_back(keys.empty() ? "" : ",");
      data::spell_quoted(key, field.name);
      key += ':';
    }
  }

  void write_csv(std::string& out, const data::Batch& batch, std::size_t row) const {
    const std::size_t row_start = out.size();
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const data::Column& column = batch.columns[index];
      if (index != 0) out += separator;
      if (column.is_null(row)) {
        out += null;
      } else if (column.type.scalar == Scalar::Str) {
        write_text(out, column.as<const data::Text>()[row].view(), *this);
      } else {
        const std::size_t start = out.size();
        data::spell_cell(out, column, row);
        if (!plain_scalars || column.type.is_array()) quote_from(out, start, separator);
      }
    }
    // A blank line would be no row to a reader.
    if (out.size() == row_start) out += "\"\"";
  }

  void write_json(std::string& out, const data::Batch& batch, std::size_t row) const {
    out += '{';
    for (std::size_t index = 0; index < keys.size(); ++index) {
      out += keys[index];
      data::spell_json(out, batch.columns[index], row);
    }
    out += '}';
  }

  bool plain_scalars;             ///< No number, time or duration holds the separator.
  std::vector<std::string> keys;  ///< What stands before each value in JSON.
};

Formatter::Formatter(const std::string& address, const std::vector<graph::Field>& fields)
    : style_(std::make_unique<Style>(Address(address), fields)) {}

Formatter::~Formatter() = default;

void Formatter::format(const data::Batch& batch, std::string& text, std::vector<std::size_t>& ends) const {
  for (std::size_t row = 0; row < batch.rows; ++row) {
    switch (style_->format) {
      case Format::Csv: style_->write_csv(text, batch, row); break;
      case Format::JsonLines:
      case Format::JsonArray: style_->write_json(text, batch, row); break;
      case Format::Lines: data::spell_cell(text, batch.columns.front(), row); break;
      case Format::Npy: write_npy_row(text, batch.columns.front(), row); break;
    }
    if (style_->format != Format::Npy) text += '\n';
    ends.push_back(text.size());
  }
}

std::string reject_line(const std::string& source, std::int64_t line, const std::string& reason) {
  std::string text = "{\"source\":";
  data::spell_quoted(text, source);
  text += ",\"line\":" + std::to_string(line) + ",\"reason\":";
  data::spell_quoted(text, reason);
  return text + "}\n";
}

}  // namespace cleave::io
