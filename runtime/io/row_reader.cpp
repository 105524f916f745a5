#include "runtime/io/row_reader.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "planner/graph/error.hpp"
#include "runtime/data/spelling.hpp"
#include "runtime/io/cells.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/json_keys.hpp"
#include "runtime/io/json_pattern.hpp"
#include "runtime/io/records.hpp"

namespace cleave::io {
namespace {

using graph::Scalar;
using simdjson::dom::element;

static_assert(Window::padding >= simdjson::SIMDJSON_PADDING);

template <class Value>
bool store(Value value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
  return true;
}

/// For a number that must be read as its text would be.
bool read_digits(const Layout& layout, Scalar scalar, element value, std::byte* to) {
  fmt::memory_buffer text;
  if (value.is_int64()) {
    fmt::format_to(std::back_inserter(text), "{}", value.get_int64().value_unsafe());
  } else {
    fmt::format_to(std::back_inserter(text), "{}", value.get_double().value_unsafe());
  }
  return read_scalar(layout, scalar, {text.data(), text.size()}, to);
}

/// An integer, or a number such as `3.0` that is small enough to stand for just one.
bool read_whole(element value, std::int64_t& whole) {
  if (value.type() != simdjson::dom::element_type::DOUBLE) return value.get(whole) == simdjson::SUCCESS;
  const double number = value.get_double().value_unsafe();
  if (std::abs(number) >= 0x1p53 || std::trunc(number) != number) return false;
  whole = static_cast<std::int64_t>(number);
  return true;
}

bool read_json_scalar(const Layout& layout, Scalar scalar, element value, std::byte* to) {
  if (value.is_string()) return read_scalar(layout, scalar, value.get_string().value_unsafe(), to);
  if (value.is_bool()) return scalar == Scalar::Bool && store(value.get_bool().value_unsafe(), to);
  if (!value.is_number()) return false;
  const double number = value.get_double().value_unsafe();
  std::int64_t whole = 0;
  switch (scalar) {
    case Scalar::F64: return store(number, to);
    case Scalar::F32:
      return may_round_twice(number) ? read_digits(layout, scalar, value, to) : store(static_cast<float>(number), to);
    case Scalar::I64: return read_whole(value, whole) && store(whole, to);
    case Scalar::I32:
      return read_whole(value, whole) && std::in_range<std::int32_t>(whole) &&
             store(static_cast<std::int32_t>(whole), to);
    case Scalar::Bool:
    case Scalar::Time: return read_digits(layout, scalar, value, to);
    case Scalar::Str:
    case Scalar::Duration: break;
  }
  return false;
}

/// Moves `to` past the elements that it reads.
bool read_json_elements(const Layout& layout, Scalar scalar, std::span<const std::int64_t> shape, element value,
                        std::byte*& to) {
  if (shape.empty()) return read_json_scalar(layout, scalar, value, std::exchange(to, to + byte_width(scalar)));
  simdjson::dom::array array;
  if (value.get(array) != simdjson::SUCCESS) return false;
  std::int64_t left = shape.front();
  for (const element item : array) {
    if (left-- == 0 || !read_json_elements(layout, scalar, shape.subspan(1), item, to)) return false;
  }
  return left == 0;
}

bool read_json_cell(const Layout& layout, element value, data::Arena& texts, const data::Column& column,
                    std::size_t row) {
  const graph::Type& type = column.type;
  if (value.is_string()) {
    const std::string_view text = value.get_string().value_unsafe();
    if (type.scalar != Scalar::Str) return read_cell(layout, text, column, row);
    if (!text.empty() && spells_null(layout, type, text)) {
      set_null(column, row);
    } else {
      column.as<data::Text>()[row] = texts.copy(text);
    }
    return true;
  }
  std::byte* to = type.is_array() ? column.as<std::byte*>()[row] : column.cells.get() + row * byte_width(type.scalar);
  return read_json_elements(layout, type.scalar, type.shape, value, to);
}

/// A record, and the line on which it starts.
struct Piece {
  std::string_view text;
  std::int64_t line;
};

/// Moves `at` and `lines` past the record, if all of it is there.
std::optional<Piece> take_line(const Window& window, std::size_t& at, std::int64_t& lines) {
  const std::size_t end = std::min(window.text().find('\n', at), window.size);
  if (end == window.size && !window.final) return {};
  Piece piece{window.text().substr(at, end - at), lines};
  if (piece.text.ends_with('\r')) piece.text.remove_suffix(1);
  lines += end < window.size ? 1 : 0;
  at = std::min(end + 1, window.size);
  return piece;
}

Piece take_element(const Window& window, std::size_t& at, std::int64_t& lines) {
  const auto end = end_of_element(window.text(), at);
  ensure(end.has_value(), "a block of a JSON array holds whole elements");
  const std::string_view whole = window.text().substr(at, *end - 1 - at);
  const std::string_view text = data::trim_blanks(whole);
  const Piece piece{text, lines + count_line_breaks(whole.substr(0, text.data() - whole.data()))};
  lines += count_line_breaks(whole);
  at = *end;
  return piece;
}

}  // namespace

class RowReader::Json {
 public:
  /// Fills the row from a text inside a window, or says why it cannot.
  std::optional<std::string> read(std::string_view text, const Collector& collector, data::Arena& texts,
                                  const data::Batch& batch, std::size_t row) {
    if (pattern_.read(text, collector.layout, texts, batch, row)) return {};
    if (auto reason = parse(text, collector, texts, batch, row)) return reason;
    // Ever more rarely, so that rows with no pattern in common are not slowed.
    if (std::has_single_bit(++parsed_)) pattern_.learn(text, collector.fields, members_.places());
    return {};
  }

 private:
  std::optional<std::string> parse(std::string_view text, const Collector& collector, data::Arena& texts,
                                   const data::Batch& batch, std::size_t row) {
    simdjson::dom::object object;
    if (auto reason = parse_json_row(parser_, text, true, collector.layout.format, object)) return reason;
    members_.open(object, collector.fields);
    for (std::size_t index = 0; index < collector.fields.size(); ++index) {
      const graph::Field& field = collector.fields[index];
      const std::optional<std::size_t> place = members_.places()[index];
      const std::optional<element> value = place ? std::optional(members_.value(*place)) : std::nullopt;
      if (!value || value->is_null()) {
        if (!field.type.optional) return bad_value(collector.layout, field, "");
        set_null(batch.columns[index], row);
      } else if (!read_json_cell(collector.layout, *value, texts, batch.columns[index], row)) {
        return bad_value(
            collector.layout, field,
            value->is_string() ? std::string(value->get_string().value_unsafe()) : simdjson::minify(*value));
      }
    }
    return {};
  }

  simdjson::dom::parser parser_;
  Members members_;
  JsonPattern pattern_;
  std::size_t parsed_ = 0;  ///< Good rows that did not fit the pattern.
};

RowReader::RowReader() : json_(std::make_unique<Json>()) {}
RowReader::~RowReader() = default;

std::size_t RowReader::read(const Window& window, std::size_t at, Collector& collector) {
  const Layout& layout = collector.layout;
  const bool in_array = layout.format == Format::JsonArray;
  bool whole = true;
  while (whole && at < window.limit && !collector.stopped()) {
    const auto texts = std::make_shared<data::Arena>();
    if (layout.format == Format::Lines) texts->hold(window.owner);
    data::Batch batch = collector.make_batch(std::min(collector.capacity, window.limit - at), texts);
    std::size_t row = 0;
    while (row < batch.rows && at < window.limit && !collector.stopped()) {
      const auto piece = in_array ? take_element(window, at, collector.lines) : take_line(window, at, collector.lines);
      whole = piece.has_value();
      if (!whole) break;
      const std::string_view text = piece->text;
      if (!layout.comment.empty() && text.starts_with(layout.comment)) continue;
      if (layout.format == Format::JsonLines && data::trim_blanks(text).empty()) continue;
      const std::int64_t position = collector.base + (in_array ? collector.records : piece->line);
      ++collector.records;
      std::optional<std::string> reason;
      if (!window.valid && !is_utf8(text)) {
        reason = not_utf8(text);
      } else if (layout.format == Format::Lines) {
        read_cell(layout, text, batch.columns.front(), row);
      } else {
        reason = json_->read(text, collector, *texts, batch, row);
      }
      if (reason) collector.reject({position, piece->line, std::move(*reason)});
      batch.position->as<std::int64_t>()[row++] = position;
    }
    batch.rows = row;
    collector.add(std::move(batch));
  }
  return at;
}

}  // namespace cleave::io
