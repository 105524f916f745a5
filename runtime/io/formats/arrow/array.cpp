#include "runtime/io/formats/arrow/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/bits.hpp"

namespace cleave::io::arrow {
namespace {

using parquet::Kind;
using parquet::LeafType;
using parquet::Physical;

constexpr std::string_view integer_formats = "cCsSiIlL";

/// The numbers after the colon of a format. None if it has anything else there.
std::vector<int> parameters_of(std::string_view format) {
  std::vector<int> numbers;
  const char* const end = format.data() + format.size();
  for (const char* next = std::ranges::find(format, ':'); next != end;) {
    const auto [stop, error] = std::from_chars(next + 1, end, numbers.emplace_back());
    if (error != std::errc() || numbers.back() < 0 || (stop != end && *stop != ',')) return {};
    next = stop;
  }
  return numbers;
}

LeafType word_leaf(Kind kind, int bits) {
  return {bits == 64 ? Physical::Int64 : Physical::Int32, kind, bits == 64 ? 8U : 4U, bits};
}

LeafType decimal_leaf(std::vector<int> numbers) {
  constexpr int most_digits = 76;
  if (numbers.size() == 2) numbers.push_back(128);
  if (numbers.size() != 3 || numbers[0] > most_digits || numbers[1] > most_digits) return {};
  const int bits = numbers[2];
  if (bits != 32 && bits != 64 && bits != 128 && bits != 256) return {};
  LeafType type = bits <= 64 ? word_leaf(Kind::Decimal, bits)
                             : LeafType{Physical::FixedLenByteArray, Kind::Decimal, static_cast<std::size_t>(bits / 8)};
  type.precision = numbers[0];
  type.scale = numbers[1];
  return type;
}

LeafType temporal_leaf(std::string_view format) {
  const auto with = [](Kind kind, int bits, std::int64_t per_second, bool is_local) {
    LeafType type = word_leaf(kind, bits);
    type.per_second = per_second;
    type.is_local = is_local;
    return type;
  };
  if (format == "tdD") return with(Kind::Date, 32, 0, true);
  if (format == "tdm") return with(Kind::Timestamp, 64, 1000, true);
  std::int64_t per_second = 1;
  for (const char unit : std::string_view("smun")) {
    if (format.size() >= 3 && format[2] == unit) {
      if (format[1] == 's' && format.substr(3, 1) == ":")
        return with(Kind::Timestamp, 64, per_second, format.size() == 4);
      if (format[1] == 't' && format.size() == 3)
        return with(Kind::TimeOfDay, per_second > 1000 ? 64 : 32, per_second, false);
      if (format[1] == 'D' && format.size() == 3) return with(Kind::Signed, 64, per_second, false);
    }
    per_second *= 1000;
  }
  return {};
}

LeafType leaf_of(std::string_view format) {
  constexpr std::size_t view_bytes = sizeof(columns::Text);
  if (format == "n") return {Physical::Int32, Kind::Null, 4};
  if (format == "b") return {Physical::Boolean, Kind::Bool, 1};
  if (format == "e") return {Physical::FixedLenByteArray, Kind::Float, 2};
  if (format == "f") return {Physical::Float, Kind::Float, 4};
  if (format == "g") return {Physical::Double, Kind::Float, 8};
  if (format == "u" || format == "U" || format == "vu") return {Physical::ByteArray, Kind::Text, view_bytes};
  if (format == "z" || format == "Z" || format == "vz") return {Physical::ByteArray, Kind::Bytes, view_bytes};
  if (const std::size_t at = integer_formats.find(format); format.size() == 1 && at != std::string_view::npos) {
    return word_leaf(at % 2 == 0 ? Kind::Signed : Kind::Unsigned, 8 << (at / 2));
  }
  if (format.starts_with("d:")) return decimal_leaf(parameters_of(format));
  if (format.starts_with('t')) return temporal_leaf(format);
  if (const std::vector<int> size = parameters_of(format);
      format.starts_with("w:") && size.size() == 1 && size[0] != 0) {
    return {Physical::FixedLenByteArray, Kind::Bytes, static_cast<std::size_t>(size[0])};
  }
  return {};
}

std::pair<Form, std::uint64_t> nested_form(const std::string& format, const std::vector<Type>& children) {
  if (format == "+s") return {Form::Struct, 0};
  if (children.size() != 1) return {};
  if (format == "+l" || format == "+L") return {Form::List, format == "+l" ? 4 : 8};
  if (format == "+m" && children[0].form == Form::Struct && children[0].children.size() == 2) return {Form::Map, 4};
  const std::vector<int> size = parameters_of(format);
  if (format.starts_with("+w:") && size.size() == 1) return {Form::FixedList, size[0]};
  return {};
}

std::pair<Form, std::uint64_t> flat_form(const std::string& format) {
  const LeafType leaf = leaf_of(format);
  if (leaf.kind == Kind::Unknown) return {};
  if (leaf.kind == Kind::Null) return {Form::Null, 0};
  if (leaf.kind == Kind::Bool) return {Form::Bits, 0};
  if (leaf.physical != Physical::ByteArray) return {Form::Fixed, leaf.bits != 0 ? leaf.bits / 8 : leaf.width};
  if (format.size() == 2) return {Form::Views, leaf.width};
  return {Form::Bytes, format == "u" || format == "z" ? 4 : 8};
}

std::size_t buffers_of(Form form) {
  if (form == Form::Bytes || form == Form::Views) return 3;
  return form == Form::FixedList || form == Form::Struct ? 1 : 2;
}

}  // namespace

Type Type::of(std::string format, std::vector<Type> children) {
  const auto [form, width] = format.starts_with('+') ? nested_form(format, children) : flat_form(format);
  if (form == Form::Unknown || !format.starts_with('+')) children.clear();
  return {"", std::move(format), form, width, std::move(children)};
}

Type Type::dictionary(std::string index_format, Type values) {
  Type type = of(std::move(index_format));
  if (type.format.size() != 1 || integer_formats.find(type.format) == std::string_view::npos || !values.is_leaf()) {
    return of("");
  }
  type.form = Form::Dictionary;
  type.children.push_back(std::move(values));
  return type;
}

Type Type::member(std::size_t place) const {
  if (form == Form::Member) return {name, format, form, width, {children[0].member(place)}};
  return {name, format, Form::Member, place, {children[place]}};
}

const Type& Type::meant() const {
  return form == Form::Member || form == Form::Dictionary ? children[0].meant() : *this;
}

LeafType Type::leaf() const { return leaf_of(format); }

std::string flaw_of(const Type& type, const Array& array) {
  constexpr std::int64_t most = std::int64_t{1} << 48;
  if (array.length < 0 || array.offset < 0 || array.length > most || array.offset > most) {
    return "an array's length or offset is out of range";
  }
  if (type.form == Form::Unknown || type.form == Form::Null) return "";
  const std::size_t buffers = buffers_of(type.form);
  if (type.form == Form::Views ? array.buffers.size() < buffers : array.buffers.size() != buffers) {
    return fmt::format("an array of the format `{}` has {} buffers", type.format, array.buffers.size());
  }
  const bool lacks_values = buffers > 1 && array.length != 0 && array.buffers[1] == nullptr;
  const bool lacks_sizes = array.buffers.size() > 3 && array.buffers.back() == nullptr;
  if (lacks_values || lacks_sizes || (array.null_count > 0 && array.buffers[0] == nullptr)) {
    return "an array lacks a buffer";
  }
  if (array.children.size() != type.children.size()) return "an array and its schema have different children";
  const __int128 needed =
      __int128{array.offset + array.length} * (type.form == Form::FixedList ? type.width : type.form == Form::Struct);
  for (std::size_t child = 0; child < type.children.size(); ++child) {
    if (std::string flaw = flaw_of(type.children[child], array.children[child]); !flaw.empty()) return flaw;
    if (array.length != 0 && array.children[child].length < needed) return "an array is longer than its child";
  }
  return "";
}

std::uint64_t Column::rows() const {
  std::uint64_t sum = 0;
  for (const Array& chunk : *chunks) sum += chunk.length;
  return sum;
}

std::int64_t offset_at(const void* offsets, std::size_t width, std::uint64_t index) {
  const char* const at = static_cast<const char*>(offsets) + index * width;
  return width == 4 ? parquet::load<std::int32_t>(at) : parquet::load<std::int64_t>(at);
}

void fail_invalid(const std::string& input, const std::string& cause) {
  throw RunError(fmt::format("{}: error: its Arrow arrays are not valid: {}", input, cause));
}

}  // namespace cleave::io::arrow
