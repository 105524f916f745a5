#include "runtime/io/text/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "runtime/columns/decimal.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {
namespace {

using ir::Scalar;

template <class Value>
bool store(const std::optional<Value>& value, std::byte* to) {
  if (value) std::memcpy(to, &*value, sizeof(Value));
  return value.has_value();
}

/// The characters that spreadsheets and word processors put into numbers, as ASCII.
void simplify_typography(std::string& text) {
  static constexpr auto plain = std::to_array<std::pair<std::string_view, char>>(
      {{"\u00a0", ' '}, {"\u2009", ' '}, {"\u202f", ' '}, {"\u2019", '\''}, {"\u2212", '-'}});
  std::size_t kept = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto begins = [&](const auto& known) { return rest.starts_with(known.first); };
    const auto* const found =
        static_cast<signed char>(rest.front()) < 0 ? std::ranges::find_if(plain, begins) : plain.end();
    text[kept++] = found == plain.end() ? rest.front() : found->second;
    rest.remove_prefix(found == plain.end() ? 1 : found->first.size());
  }
  text.resize(kept);
}

/// Removes one kind of mark from between groups of three digits, and leaves any other text for the parser to refuse.
void remove_thousands(std::string& text) {
  const auto after_digits = [&](std::size_t at) {
    return std::min(text.find_first_not_of("0123456789", at), text.size());
  };
  const std::size_t first = text.find_first_not_of(" \t+-");
  if (first == std::string::npos || text[first] == '0') return;
  const std::size_t lead = after_digits(first);
  const char mark = text[lead];
  if (lead == first || lead - first > 3 || (mark != ',' && mark != ' ' && mark != '\'')) return;
  std::size_t end = lead;
  while (text[end] == mark && after_digits(end + 1) == end + 4) end += 4;
  const auto stop = text.begin() + static_cast<std::ptrdiff_t>(end);
  text.erase(std::remove(text.begin() + static_cast<std::ptrdiff_t>(lead), stop, mark), stop);
}

/// A number as the parsers take it. Valid until the next call.
std::string_view plain_number(const TextLayout& layout, std::string_view text, bool integer) {
  thread_local std::string number;
  number = text;
  simplify_typography(number);
  if (layout.decimal == ',') {
    for (char& letter : number) letter = letter == ',' ? '.' : letter == '.' ? ',' : letter;
  }
  if (layout.thousands) remove_thousands(number);
  text = columns::trim_blanks(number);
  if (!integer) return text;
  // `3.0` is whole, but `3.000` may be three thousand.
  const std::size_t point = text.find_last_not_of('0');
  const bool whole =
      point != std::string_view::npos && text[point] == '.' && (layout.thousands || text.size() != point + 4);
  return whole ? text.substr(0, point) : text;
}

template <class Parse>
bool read_number(const TextLayout& layout, Scalar scalar, Parse parse, std::string_view text, std::byte* to) {
  return (layout.decimal == '.' && store(parse(text), to)) ||
         store(parse(plain_number(layout, text, is_integer(scalar))), to);
}

bool take(std::string_view& text, char mark) {
  text = columns::trim_blanks(text);
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

/// Moves `text` and `to` past what it reads.
bool read_elements(Scalar scalar, std::span<const std::int64_t> shape, std::string_view& text, std::byte*& to) {
  if (shape.empty()) {
    static const TextLayout plain;
    const std::size_t size = std::ranges::find_if(text, [](char at) { return at == ',' || at == ']'; }) - text.begin();
    std::string_view element = columns::trim_blanks(text.substr(0, size));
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

/// Empty if nothing is known about this text.
std::string_view number_hint(const TextLayout& layout, Scalar scalar, std::string_view text) {
  const auto reads_with = [&](char decimal) {
    std::array<std::byte, sizeof(double)> unused{};
    return layout.tabular && !layout.thousands &&
           read_scalar({.decimal = decimal, .thousands = true}, scalar, text, unused.data());
  };
  const bool comma = reads_with(',');
  const bool point = reads_with('.');
  if (comma && point) return "name the decimal mark, with `decimal=.` or `decimal=,`, to tell thousands from fractions";
  if (comma && columns::parse_f64(text))
    return "declare the field as f64, or add `decimal=,` if a point marks thousands";
  if (comma) return "for decimal commas add `decimal=,`";
  if (point) return "to allow thousands separators, name the decimal mark with `decimal=.`";
  if (scalar == Scalar::I32 && columns::parse_i64(text)) return "it is out of range, so declare the field as i64";
  if (columns::parse_f64(plain_number(layout, text, false))) return "declare the field as f64";
  if (columns::parse_f64(text)) return "`decimal=,` allows a point only between thousands";
  if (text.find_first_of("0123456789") == std::string_view::npos) return {};
  return "save plain numbers, without units or the like, or declare the field as str and convert it with `replace`";
}

/// Empty unless the field is a decimal, and the text is a finite number.
std::string decimal_hint(const TextLayout& layout, Scalar scalar, std::string_view text) {
  double number = 0;
  if (!is_decimal(scalar) || !read_scalar(layout, Scalar::F64, text, reinterpret_cast<std::byte*>(&number)) ||
      !std::isfinite(number)) {
    return {};
  }
  const int scale = scale_of(scalar);
  if (!columns::parse_decimal(plain_number(layout, text, false), scale, columns::ExtraDigits::Round)) {
    return "it is out of range, so declare the field with fewer digits after the point, or as f64";
  }
  return fmt::format(
      "it has more digits after the point; declare more, or read it as str and round it with `decimal(x, {})`", scale);
}

std::string hint(const TextLayout& layout, const ir::Field& field, std::string_view text) {
  static constexpr auto usual_nulls = std::to_array<std::string_view>(
      {"na", "n/a", "#n/a", "n.a.", "null", "none", "nil", "nan", "nat", "\\n", "-", "--", "?", "."});
  const ir::Type& type = field.type;
  const Scalar scalar = type.scalar;
  text = columns::trim_blanks(text);
  if (layout.tabular && fold(text, " _") == fold(field.name, " _")) {
    return layout.header ? "this looks like a second header; to read several files, name them with a glob"
                         : "this looks like a header; leave out `header=no`, or pass over such rows with `bad=skip`";
  }
  if (std::ranges::count(usual_nulls, fold(text)) != 0) {
    return fmt::format("if it means null, add `null={}`{}", text, type.optional ? "" : " and a `?` to the type");
  }
  if (type.is_array() && layout.header) return "write an array of that shape in brackets, as in [1,2]";
  if (scalar == Scalar::Time) return columns::time_hint(text, layout.time);
  if (scalar == Scalar::Duration) return "write a number and its unit, as in 90.5s";
  if (scalar == Scalar::Bool) return "write true or false";
  if (scalar == Scalar::Str) return "put it in quotes, or declare another type";
  if (std::string known = decimal_hint(layout, scalar, text); !known.empty()) return known;
  if (const std::string_view known = number_hint(layout, scalar, text); !known.empty()) return std::string(known);
  return "mend it, name it with `null=` if it means null, or pass over such rows with `bad=skip`";
}

std::optional<std::int64_t> read_time(const TextLayout& layout, std::string_view text) {
  const calendar::Zone* const zone = zone_with(layout.zone);
  return layout.time.empty() ? columns::parse_time(text, zone) : columns::parse_time_cell(text, layout.time, zone);
}

}  // namespace

bool spells_null(const TextLayout& layout, const ir::Type& type, std::string_view text) {
  if (type.scalar != Scalar::Str) text = columns::trim_blanks(text);
  return (type.optional || type.scalar != Scalar::Str) && (text.empty() || text == layout.null);
}

bool read_scalar(const TextLayout& layout, Scalar scalar, std::string_view text, std::byte* to) {
  const auto parse_units = [=](std::string_view number) { return columns::parse_decimal(number, scale_of(scalar)); };
  switch (without_scale(scalar)) {
    case Scalar::Bool: return store(columns::parse_bool(text), to);
    case Scalar::I32: return read_number(layout, scalar, columns::parse_i32, text, to);
    case Scalar::I64: return read_number(layout, scalar, columns::parse_i64, text, to);
    case Scalar::F32: return read_number(layout, scalar, columns::parse_f32, text, to);
    case Scalar::F64: return read_number(layout, scalar, columns::parse_f64, text, to);
    case Scalar::Decimal: return read_number(layout, scalar, parse_units, text, to);
    case Scalar::Duration: return store(columns::parse_duration(text), to);
    case Scalar::Time: return store(read_time(layout, text), to);
    case Scalar::Str: break;
  }
  return store(std::optional(columns::Text(text)), to);
}

bool read_cell(const TextLayout& layout, std::string_view text, const columns::Column& column, std::size_t row) {
  const ir::Type& type = column.type;
  if (spells_null(layout, type, text)) {
    if (type.optional) set_null(column, row);
    return type.optional;
  }
  if (!type.is_array())
    return read_scalar(layout, type.scalar, text, column.cells.get() + row * byte_width(type.scalar));
  return read_array(type, text, column.as<std::byte*>()[row]);
}

bool read_array(const ir::Type& type, std::string_view text, std::byte* to) {
  return read_elements(type.scalar, type.shape, text, to) && columns::trim_blanks(text).empty();
}

std::string bad_value(const TextLayout& layout, const ir::Field& field, std::string_view text) {
  const std::string type = to_string(ir::Type{field.type.scalar, field.type.shape});
  if (columns::trim_blanks(text).empty() || spells_null(layout, field.type, text)) {
    if (field.type.optional)
      return fmt::format("field `{}` lacks an element; an array is null only as a whole", field.name);
    return fmt::format("field `{}` has no value; declare it as `{}?` to allow null", field.name, type);
  }
  return fmt::format("field `{}`: {} is not of type {}; {}", field.name, columns::describe_text(text), type,
                     hint(layout, field, text));
}

}  // namespace cleave::io
