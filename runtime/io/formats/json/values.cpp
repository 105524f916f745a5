#include "runtime/io/formats/json/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/json/scanner.hpp"
#include "runtime/io/text/cells.hpp"
#include "runtime/io/text/quick.hpp"

namespace cleave::io {
namespace {

using ir::Scalar;

/// Valid until the next call.
std::optional<std::string_view> text_of_string(std::string_view value) {
  thread_local std::string buffer;
  std::string_view inside = value.substr(1, value.size() - 2);
  if (!decode_json_string(inside, buffer)) return {};
  return inside;
}

/// For a number such as `3.000` or `1.7e9`, which counts as the double nearest to it.
bool read_respelled(const TextLayout& layout, Scalar scalar, std::string_view value, std::byte* to) {
  const std::optional<double> number = columns::parse_f64(value);
  // From here on a double stands for several integers.
  return number && std::abs(*number) < 0x1p53 && read_scalar(layout, scalar, fmt::format("{}", *number), to);
}

bool read_json_scalar(const TextLayout& layout, Scalar scalar, std::string_view value, std::byte* to) {
  if (value.front() == '"') {
    const std::optional<std::string_view> text = text_of_string(value);
    return text && read_scalar(layout, scalar, *text, to);
  }
  if (scalar == Scalar::F64 && quick::FloatReader{'.'}(value.data(), value.size(), *reinterpret_cast<double*>(to)))
    return true;
  if (scalar == Scalar::I64 && quick::IntegerReader()(value.data(), value.size(), *reinterpret_cast<std::int64_t*>(to)))
    return true;
  if (is_decimal(scalar)) return columns::parse_scalar(scalar, value, to);
  return scalar != Scalar::Duration &&
         (read_scalar(layout, scalar, value, to) || read_respelled(layout, scalar, value, to));
}

/// Moves `rest` and `to` past what it reads.
bool read_json_elements(const TextLayout& layout, Scalar scalar, std::span<const std::int64_t> shape,
                        std::string_view& rest, std::byte*& to) {
  const auto take = [&](char mark) {
    rest = columns::trim_blanks(rest);
    if (!rest.starts_with(mark)) return false;
    rest.remove_prefix(1);
    return true;
  };
  if (shape.empty()) {
    rest = columns::trim_blanks(rest);
    const char* const end = skip_json_value(rest.data(), rest.data() + rest.size());
    if (end == nullptr) return false;
    const std::string_view value(rest.data(), end);
    rest.remove_prefix(value.size());
    return read_json_scalar(layout, scalar, value, std::exchange(to, to + byte_width(scalar)));
  }
  if (!take('[')) return false;
  for (std::int64_t index = 0; index < shape.front(); ++index) {
    if ((index != 0 && !take(',')) || !read_json_elements(layout, scalar, shape.subspan(1), rest, to)) return false;
  }
  return take(']');
}

}  // namespace

bool read_json_cell(const TextLayout& layout, std::string_view value, columns::Arena& texts,
                    const columns::Column& column, std::size_t row) {
  const ir::Type& type = column.type;
  const bool is_string = value.front() == '"';
  const std::optional<std::string_view> text = is_string ? text_of_string(value) : value;
  if (!text) return false;
  if (value == "null" || (!layout.null.empty() && !text->empty() && spells_null(layout, type, *text))) {
    if (type.optional) set_null(column, row);
    return type.optional;
  }
  if (type.scalar == Scalar::Str) {
    column.as<columns::Text>()[row] = is_string ? texts.copy(*text) : texts.copy(compact_json(value));
    return true;
  }
  if (is_string) return read_cell(layout, *text, column, row);
  if (!type.is_array())
    return read_json_scalar(layout, type.scalar, value, column.cells.get() + row * byte_width(type.scalar));
  std::byte* to = column.as<std::byte*>()[row];
  return read_json_elements(layout, type.scalar, type.shape, value, to);
}

std::optional<std::string_view> read_json_spread(const TextLayout& layout, std::span<const std::string_view> values,
                                                 const columns::Column& column, std::size_t row) {
  const ir::Type& type = column.type;
  const auto is_null = [&](std::string_view value) {
    const std::optional<std::string_view> text = value.front() == '"' ? text_of_string(value) : value;
    return value == "null" || (text && spells_null(layout, type, *text));
  };
  if (type.optional && std::ranges::all_of(values, is_null)) {
    set_null(column, row);
    return {};
  }
  std::byte* to = column.as<std::byte*>()[row];
  for (const std::string_view value : values) {
    if (is_null(value) || !read_json_scalar(layout, type.scalar, value, to)) return value;
    to += byte_width(type.scalar);
  }
  return {};
}

std::string bad_json_value(const TextLayout& layout, const ir::Field& field, std::string_view value) {
  if (value.empty() || value == "null") return bad_value(layout, field, "");
  if (value.front() == '"') {
    if (const std::optional<std::string_view> text = text_of_string(value)) return bad_value(layout, field, *text);
    return fmt::format("field `{}`: {} has an escape that JSON lacks; write a backslash twice", field.name,
                       columns::describe_text(value.substr(1, value.size() - 2)));
  }
  return bad_value(layout, field, compact_json(value));
}

}  // namespace cleave::io
