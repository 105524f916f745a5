#include "runtime/io/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/data/spelling.hpp"

namespace cleave::io {
namespace {

using graph::Scalar;

template <class Value>
bool store(const std::optional<Value>& value, std::byte* to) {
  if (value) std::memcpy(to, &*value, sizeof(Value));
  return value.has_value();
}

/// Swaps commas and points, so that a point, which may mark thousands, is refused. Valid until the next call.
std::string_view swap_decimal_marks(std::string_view text) {
  thread_local std::string swapped;
  swapped = text;
  for (char& letter : swapped) letter = letter == ',' ? '.' : letter == '.' ? ',' : letter;
  return swapped;
}

bool take(std::string_view& text, char mark) {
  text = data::trim_blanks(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

/// Moves `text` and `to` past what it reads.
bool read_elements(Scalar scalar, std::span<const std::int64_t> shape, std::string_view& text, std::byte*& to) {
  if (shape.empty()) {
    static const Layout plain;
    const std::size_t size = std::ranges::find_if(text, [](char at) { return at == ',' || at == ']'; }) - text.begin();
    std::string_view element = data::trim_blanks(text.substr(0, size));
    text.remove_prefix(size);
    if (element.size() >= 2 && element.front() == '"' && element.back() == '"') {
      element = element.substr(1, element.size() - 2);
    }
    return read_scalar(plain, scalar, element, std::exchange(to, to + byte_width(scalar)));
  }
  if (!take(text, '[')) return false;
  for (std::int64_t index = 0; index < shape.front(); ++index) {
    if ((index != 0 && !take(text, ',')) || !read_elements(scalar, shape.subspan(1), text, to)) return false;
  }
  return take(text, ']');
}

std::string cure(const Layout& layout, const graph::Type& type, std::string_view text) {
  const Scalar scalar = type.scalar;
  if (type.is_array() && layout.header) return "write an array of that shape in brackets, as in [1,2]";
  if (is_float(scalar) && layout.format == Format::Csv && data::parse_f64(swap_decimal_marks(text)) &&
      layout.decimal == '.') {
    return "for decimal commas add `decimal=,`";
  }
  if (is_float(scalar) && data::parse_f64(text)) return "`decimal=,` allows no decimal point";
  if (scalar == Scalar::I32 && data::parse_i64(text)) return "it is out of range, so declare the field as i64";
  if (is_integer(scalar) && data::parse_f64(text)) return "declare the field as f64";
  if (scalar == Scalar::Time && layout.time.empty()) return "give its format, as in `time=%d/%m/%Y` or `time=unix`";
  if (scalar == Scalar::Time) return fmt::format("it does not fit `time={}`", layout.time);
  if (scalar == Scalar::Duration) return "write a number and its unit, as in 90.5s";
  if (scalar == Scalar::Bool) return "write true or false";
  if (scalar == Scalar::Str) return "put it in quotes, or declare another type";
  return "mend it, name it with `null=` if it means null, or pass over such rows with `bad=skip`";
}

}  // namespace

bool spells_null(const Layout& layout, const graph::Type& type, std::string_view text) {
  if (type.scalar != Scalar::Str) text = data::trim_blanks(text);
  return (type.optional || type.scalar != Scalar::Str) && (text.empty() || text == layout.null);
}

void set_null(const data::Column& column, std::size_t row) {
  const std::size_t width = data::cell_width(column.type);
  std::memset(column.cells.get() + row * width, 0, width);
  column.nulls()[row] = 1;
}

bool read_scalar(const Layout& layout, Scalar scalar, std::string_view text, std::byte* to) {
  if (layout.decimal == ',' && is_float(scalar)) text = swap_decimal_marks(text);
  switch (scalar) {
    case Scalar::Bool: return store(data::parse_bool(text), to);
    case Scalar::I32: return store(data::parse_i32(text), to);
    case Scalar::I64: return store(data::parse_i64(text), to);
    case Scalar::F32: return store(data::parse_f32(text), to);
    case Scalar::F64: return store(data::parse_f64(text), to);
    case Scalar::Duration: return store(data::parse_duration(text), to);
    case Scalar::Time:
      return store(layout.time.empty() ? data::parse_time(text) : data::parse_time(text, layout.time), to);
    case Scalar::Str: break;
  }
  return store(std::optional(data::Text(text)), to);
}

bool read_cell(const Layout& layout, std::string_view text, const data::Column& column, std::size_t row) {
  const graph::Type& type = column.type;
  if (spells_null(layout, type, text)) {
    if (type.optional) set_null(column, row);
    return type.optional;
  }
  if (!type.is_array())
    return read_scalar(layout, type.scalar, text, column.cells.get() + row * byte_width(type.scalar));
  std::byte* to = column.as<std::byte*>()[row];
  return read_elements(type.scalar, type.shape, text, to) && data::trim_blanks(text).empty();
}

std::string bad_value(const Layout& layout, const graph::Field& field, std::string_view text) {
  const std::string type = to_string(graph::Type{field.type.scalar, field.type.shape});
  if (data::trim_blanks(text).empty() || spells_null(layout, field.type, text)) {
    if (field.type.optional)
      return fmt::format("field `{}` lacks an element; an array is null only as a whole", field.name);
    return fmt::format("field `{}` has no value; declare it as `{}?` to allow null", field.name, type);
  }
  return fmt::format("field `{}`: {} is not of type {}; {}", field.name, data::describe_text(text), type,
                     cure(layout, field.type, text));
}

}  // namespace cleave::io
