#include "api/library_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "planner/ir/decimal.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave {
namespace {

using api::kind_phrase;

[[noreturn]] void refuse_kind(std::size_t held, Value::Kind wanted) {
  throw BadCall(
      fmt::format("error: this value is {}, not {}", kind_phrase(static_cast<Value::Kind>(held)), kind_phrase(wanted)));
}

template <Value::Kind Wanted>
const auto& held_as(const auto& held) {
  if (const auto* value = std::get_if<static_cast<std::size_t>(Wanted)>(&held)) return *value;
  refuse_kind(held.index(), Wanted);
}

}  // namespace

bool Value::as_bool() const { return held_as<Kind::Bool>(held_); }
std::int64_t Value::as_integer() const { return held_as<Kind::Integer>(held_); }
double Value::as_float() const { return held_as<Kind::Float>(held_); }
Decimal Value::as_decimal() const { return held_as<Kind::Decimal>(held_); }
const std::string& Value::as_text() const { return held_as<Kind::Text>(held_); }
Time Value::as_time() const { return held_as<Kind::Time>(held_); }
Duration Value::as_duration() const { return held_as<Kind::Duration>(held_); }
const Value::Array& Value::as_array() const { return held_as<Kind::Array>(held_); }

bool Value::operator==(const Value& other) const { return held_ == other.held_; }

Row::Row(std::initializer_list<std::pair<std::string, Value>> fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  values_.reserve(fields.size());
  for (const auto& [name, value] : fields) {
    names.push_back(name);
    values_.push_back(value);
  }
  names_ = std::make_shared<const std::vector<std::string>>(std::move(names));
}

Row::Row(std::vector<Value> values, std::vector<std::string> names) : values_(std::move(values)) {
  if (names.empty()) return;
  if (names.size() != values_.size()) {
    throw BadCall(fmt::format("error: a row has {} values and {} names; give one name for each value, or none",
                              values_.size(), names.size()));
  }
  names_ = std::make_shared<const std::vector<std::string>>(std::move(names));
}

const std::vector<std::string>& Row::names() const {
  static const std::vector<std::string> none;
  return names_ ? *names_ : none;
}

const Value& Row::operator[](std::string_view name) const {
  const std::vector<std::string>& all = names();
  if (const auto found = std::ranges::find(all, name); found != all.end()) return values_[found - all.begin()];
  throw BadCall(fmt::format("error: the row has no field named `{}`{}", name,
                            all.empty() ? "" : fmt::format(", only `{}`", fmt::join(all, "`, `"))));
}

namespace api {
namespace {

using ir::Scalar;
using Shape = std::span<const std::int64_t>;

[[noreturn]] void refuse_row(const ir::Input& input, std::string_view cause) {
  throw BadRow(fmt::format("{}: error: {}", input.name, cause));
}

template <class Float>
Float float_of(const Value& number) {
  return number.kind() == Value::Kind::Integer ? static_cast<Float>(number.as_integer())
                                               : static_cast<Float>(number.as_float());
}

Decimal exact_of(const Value& number) {
  return number.kind() == Value::Kind::Integer ? Decimal{number.as_integer()} : number.as_decimal();
}

/// Nothing if that type of decimal cannot hold the number.
std::optional<std::int64_t> units_of(const Value& number, Scalar decimal) {
  return ir::rescale(exact_of(number).units, exact_of(number).scale, scale_of(decimal));
}

/// Checks one field's value.
class FieldChecker {
 public:
  FieldChecker(const ir::Input& input, const ir::Field& field) : input_(input), field_(field) {}

  /// Gives the bytes of its text, or of its cell.
  [[nodiscard]] std::size_t check(const Value& value) const {
    if (value.is_null() && field_.type.optional) return field_.type.bytes();
    return field_.type.is_array() ? check_part(value, field_.type.shape) : check_scalar(value);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    refuse_row(input_, fmt::format("field `{}` is of type {}, and {}", field_.name, to_string(field_.type), cause));
  }

  [[noreturn]] void refuse_kind(const Value& value, Value::Kind kind) const {
    refuse(fmt::format("got {} in place of {}", kind_phrase(value.kind()), kind_phrase(kind)));
  }

  void require(const Value& value, Value::Kind kind) const {
    if (value.kind() != kind) refuse_kind(value, kind);
  }

  [[nodiscard]] std::size_t check_part(const Value& value, Shape shape) const {
    if (shape.empty()) return check_scalar(value);
    require(value, Value::Kind::Array);
    const Value::Array& elements = value.as_array();
    if (std::ssize(elements) != shape.front()) {
      refuse(fmt::format("got an array of length {} in place of {}", elements.size(), shape.front()));
    }
    std::size_t bytes = 0;
    for (const Value& element : elements) bytes += check_part(element, shape.subspan(1));
    return bytes;
  }

  [[nodiscard, gnu::always_inline]] std::size_t check_scalar(const Value& value) const {
    const Scalar scalar = field_.type.scalar;
    switch (without_scale(scalar)) {
      case Scalar::Bool: require(value, Value::Kind::Bool); break;
      case Scalar::I32:
        require(value, Value::Kind::Integer);
        if (!std::in_range<std::int32_t>(value.as_integer())) {
          refuse(fmt::format("{} is out of its range", value.as_integer()));
        }
        break;
      case Scalar::Decimal: check_decimal(value); break;
      case Scalar::I64: require(value, Value::Kind::Integer); break;
      case Scalar::F32: check_float<float>(value); break;
      case Scalar::F64: check_float<double>(value); break;
      case Scalar::Time: require(value, Value::Kind::Time); break;
      case Scalar::Duration: require(value, Value::Kind::Duration); break;
      case Scalar::Str:
        require(value, Value::Kind::Text);
        if (!io::is_utf8(value.as_text())) refuse(columns::describe_text(value.as_text()) + " is not UTF-8");
        return sizeof(columns::Text) + value.as_text().size();
    }
    return byte_width(scalar);
  }

  /// Nothing is rounded on the way in. A long double holds every i64.
  template <class Float>
  void check_float(const Value& value) const {
    const bool whole = value.kind() == Value::Kind::Integer;
    if (!whole) require(value, Value::Kind::Float);
    const auto held = float_of<Float>(value);
    if (whole ? held == static_cast<long double>(value.as_integer()) : held == value.as_float() || std::isnan(held))
      return;
    refuse(fmt::format("cannot hold {} exactly; cast it to {}",
                       whole ? fmt::to_string(value.as_integer()) : fmt::to_string(value.as_float()),
                       std::is_same_v<Float, float> ? "float" : "double"));
  }

  void check_decimal(const Value& value) const {
    if (value.kind() != Value::Kind::Integer) require(value, Value::Kind::Decimal);
    if (units_of(value, field_.type.scalar)) return;
    refuse(fmt::format("cannot hold Decimal{{{}, {}}} exactly", exact_of(value).units, exact_of(value).scale));
  }

  const ir::Input& input_;
  const ir::Field& field_;
};

template <class Cell>
void put_cell(std::byte* to, Cell cell) {
  std::memcpy(to, &cell, sizeof cell);
}

/// A short text is built in its cell, since copying one that was just put together stalls the processor.
void put_text(std::byte* to, std::string_view text, columns::Arena& texts) {
  if (text.size() > columns::Text::inline_limit) return put_cell(to, texts.copy(text));
  std::construct_at(reinterpret_cast<columns::Text*>(to), text);
}

[[gnu::always_inline]] inline void store_scalar(const Value& value, Scalar scalar, std::byte* to,
                                                columns::Arena& texts) {
  switch (without_scale(scalar)) {
    case Scalar::Bool: return put_cell(to, value.as_bool());
    case Scalar::I32: return put_cell(to, static_cast<std::int32_t>(value.as_integer()));
    case Scalar::Decimal: return put_cell(to, units_of(value, scalar).value());
    case Scalar::I64: return put_cell(to, value.as_integer());
    case Scalar::F32: return put_cell(to, float_of<float>(value));
    case Scalar::F64: return put_cell(to, float_of<double>(value));
    case Scalar::Time: return put_cell<std::int64_t>(to, value.as_time().time_since_epoch().count());
    case Scalar::Duration: return put_cell<std::int64_t>(to, value.as_duration().count());
    case Scalar::Str: return put_text(to, value.as_text(), texts);
  }
}

/// Moves `to` past what it writes.
void store_elements(const Value& value, Scalar scalar, std::byte*& to, columns::Arena& texts) {
  if (value.kind() != Value::Kind::Array) {
    return store_scalar(value, scalar, std::exchange(to, to + byte_width(scalar)), texts);
  }
  for (const Value& element : value.as_array()) store_elements(element, scalar, to, texts);
}

/// Of a row that has names.
const Value& value_for(const ir::Input& input, std::size_t field, const Row& row) {
  const std::vector<std::string>& names = row.names();
  const std::string& name = input.fields[field].name;
  if (names[field] == name) return row.values()[field];
  if (std::ranges::find(names, name) != names.end()) return row[name];
  refuse_row(input, fmt::format("field `{}` is missing; the row has `{}`", name, fmt::join(names, "`, `")));
}

template <class Cell>
Cell cell_at(const std::byte* bytes) {
  Cell cell{};
  std::memcpy(&cell, bytes, sizeof cell);
  return cell;
}

/// Moves `next` past what it reads.
Value take_value(Scalar scalar, Shape shape, const std::byte*& next) {
  if (shape.empty()) return scalar_at(scalar, std::exchange(next, next + byte_width(scalar)));
  Value::Array elements(shape.front());
  for (Value& element : elements) element = take_value(scalar, shape.subspan(1), next);
  return elements;
}

}  // namespace

std::string_view kind_phrase(Value::Kind kind) {
  static constexpr std::array<std::string_view, 9> phrases{"null",   "a bool",     "an integer", "a float",  "text",
                                                           "a time", "a duration", "an array",   "a decimal"};
  return phrases.at(static_cast<std::size_t>(kind));
}

Value scalar_at(Scalar scalar, const std::byte* cell) {
  switch (without_scale(scalar)) {
    case Scalar::Bool: return cell_at<std::uint8_t>(cell) != 0;
    case Scalar::I32: return cell_at<std::int32_t>(cell);
    case Scalar::Decimal: return Decimal{cell_at<std::int64_t>(cell), scale_of(scalar)};
    case Scalar::I64: return cell_at<std::int64_t>(cell);
    case Scalar::F32: return cell_at<float>(cell);
    case Scalar::F64: return cell_at<double>(cell);
    case Scalar::Time: return Time(Duration(cell_at<std::int64_t>(cell)));
    case Scalar::Duration: return Duration(cell_at<std::int64_t>(cell));
    case Scalar::Str: break;
  }
  return reinterpret_cast<const columns::Text*>(cell)->view();
}

std::size_t check_row(const ir::Input& input, const Row& row) {
  if (row.values().size() != input.fields.size()) {
    std::vector<std::string_view> names(input.fields.size());
    std::ranges::transform(input.fields, names.begin(), &ir::Field::name);
    refuse_row(input, fmt::format("the row has {} value{}; give one for each of `{}`", row.values().size(),
                                  row.values().size() == 1 ? "" : "s", fmt::join(names, "`, `")));
  }
  const bool named = !row.names().empty();
  std::size_t bytes = 1;
  for (std::size_t index = 0; index < input.fields.size(); ++index) {
    const ir::Field& field = input.fields[index];
    bytes += FieldChecker(input, field).check(named ? value_for(input, index, row) : row.values()[index]);
    if (bytes >= io::longest_record) {
      refuse_row(input, fmt::format("field `{}` takes the row past {} MiB; split it into several rows", field.name,
                                    io::longest_record >> 20));
    }
  }
  return bytes;
}

void store_row(const ir::Input& input, const Row& row, const io::RowSlot& slot) {
  const bool named = !row.names().empty();
  for (std::size_t index = 0; index < input.fields.size(); ++index) {
    const Value& value = named ? value_for(input, index, row) : row.values()[index];
    const columns::Column& column = slot.batch.columns[index];
    const Scalar scalar = column.type.scalar;
    if (value.is_null()) {
      io::set_null(column, slot.row);
    } else if (column.type.is_array()) {
      std::byte* to = column.as<std::byte*>()[slot.row];
      store_elements(value, scalar, to, slot.texts);
    } else {
      store_scalar(value, scalar, column.cells.get() + slot.row * byte_width(scalar), slot.texts);
    }
  }
}

void load_row(const columns::Batch& batch, std::size_t row, std::vector<Value>& values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const columns::Column& column = batch.columns[index];
    if (column.is_null(row)) {
      values[index] = nullptr;
      continue;
    }
    const ir::Type& type = column.type;
    const std::byte* next =
        type.is_array() ? column.as<const std::byte*>()[row] : column.cells.get() + row * byte_width(type.scalar);
    values[index] = take_value(type.scalar, type.shape, next);
  }
}

}  // namespace api
}  // namespace cleave
