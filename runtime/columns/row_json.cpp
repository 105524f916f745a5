#include "runtime/columns/row_json.hpp"

#include "runtime/columns/value_text.hpp"

namespace cleave::columns {

std::string row_as_json(std::span<const ir::Field> fields, const Batch& batch, std::size_t row) {
  std::string json = "{";
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (index != 0) json += ',';
    format_quoted(json, fields[index].name);
    json += ':';
    format_json(json, batch.columns[index], row);
  }
  return json + "}";
}

std::string describe_row_as_json(std::span<const std::string> names, const Batch& batch, std::size_t row) {
  constexpr std::size_t max_value_bytes = 60;
  constexpr std::size_t max_row_bytes = 600;
  std::string json = "{";
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (json.size() > max_row_bytes) return json + ",...}";
    if (index != 0) json += ',';
    format_quoted(json, names[index]);
    json += ':';
    const Column& column = batch.columns[index];
    if (column.type.scalar == Scalar::Str && !column.is_null(row)) {
      json += describe_text(column.as<const Text>()[row].view());
      continue;
    }
    const std::size_t limit = json.size() + max_value_bytes;
    format_json(json, column, row);
    if (json.size() > limit) json.replace(limit, std::string::npos, "...");
  }
  return json + "}";
}

}  // namespace cleave::columns
