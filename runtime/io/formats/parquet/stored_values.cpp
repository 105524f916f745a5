#include "runtime/io/formats/parquet/stored_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "planner/calendar/dates.hpp"
#include "runtime/columns/half_float.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/parquet/bits.hpp"

namespace cleave::io::parquet {
namespace {

std::int64_t signed_of(const LeafType& type, const std::byte* value) {
  return type.physical == Physical::Int32 ? load<std::int32_t>(value) : load<std::int64_t>(value);
}

std::string spell_cell(ir::Scalar scalar, auto cell) {
  std::string text;
  columns::format_scalar(text, scalar, &cell);
  return text;
}

/// Of an integer in two's complement, with its highest byte first.
std::string digits_of(std::string_view bytes) {
  const bool is_negative = !bytes.empty() && static_cast<signed char>(bytes.front()) < 0;
  std::string digits = "0";  // Lowest first.
  const auto multiply_and_add = [&](unsigned factor, unsigned carry) {
    for (char& digit : digits) {
      carry += (digit - '0') * factor;
      digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    for (; carry != 0; carry /= 10) digits += static_cast<char>('0' + carry % 10);
  };
  for (const char byte : bytes) multiply_and_add(256, static_cast<std::uint8_t>(is_negative ? ~byte : byte));
  if (is_negative) multiply_and_add(1, 1);
  if (is_negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

std::string spell_decimal(const LeafType& type, const std::byte* value) {
  const bool is_integer = type.physical == Physical::Int32 || type.physical == Physical::Int64;
  if (!is_integer && bytes_of(type, value).size() > longest_decimal) return "a number of too many digits";
  std::string text = is_integer ? std::to_string(signed_of(type, value)) : digits_of(bytes_of(type, value));
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const auto scale = static_cast<std::size_t>(type.scale);
  if (text.size() - sign <= scale) text.insert(sign, scale + 1 - (text.size() - sign), '0');
  if (scale != 0) text.insert(text.size() - scale, 1, '.');
  return text;
}

std::string spell_time_of_day(std::int64_t time) {
  using namespace calendar;
  if (time < 0 || time > day) return spell_cell(ir::Scalar::Duration, time);
  const std::string seconds = fmt::format("{:02}:{:02}:{:02}", time / hour, time / minute % 60, time / second % 60);
  return time % second == 0 ? seconds : fmt::format("{}.{:06}", seconds, time % second);
}

std::string spell_uuid(const std::byte* value) {
  const auto part = [&](std::size_t first, std::size_t size) {
    return fmt::join(std::span(reinterpret_cast<const std::uint8_t*>(value) + first, size), "");
  };
  return fmt::format("{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

std::string spell_temporal(const LeafType& type, const std::byte* value) {
  const std::optional<std::int64_t> time = microseconds_of(type, value);
  if (type.kind == Kind::Interval) {
    if (time) return spell_cell(ir::Scalar::Duration, *time);
    const auto milliseconds = load<std::uint32_t>(value + 8);
    return fmt::format("P{}M{}DT{}.{:03}S", load<std::uint32_t>(value), load<std::uint32_t>(value + 4),
                       milliseconds / 1000, milliseconds % 1000);
  }
  if (!time && type.physical == Physical::Int96) return fmt::format("Julian day {}", load<std::int32_t>(value + 8));
  if (!time) return fmt::format("{}{}", signed_of(type, value), type.kind == Kind::Date ? "d" : "ms");
  return type.kind == Kind::TimeOfDay ? spell_time_of_day(*time) : spell_cell(ir::Scalar::Time, *time);
}

}  // namespace

std::string_view bytes_of(const LeafType& type, const std::byte* value) {
  if (type.physical == Physical::ByteArray) return reinterpret_cast<const columns::Text*>(value)->view();
  return {reinterpret_cast<const char*>(value), type.width};
}

double float_of(const LeafType& type, const std::byte* value) {
  if (type.width == 2) return columns::half_to_f32(load<std::uint16_t>(value));
  return type.width == 4 ? load<float>(value) : load<double>(value);
}

std::optional<std::int64_t> microseconds_of(const LeafType& type, const std::byte* value) {
  using calendar::day;
  using calendar::second;
  __int128 time = 0;
  if (type.kind == Kind::Interval) {
    if (load<std::uint32_t>(value) != 0) return {};
    time = __int128{load<std::uint32_t>(value + 4)} * day + std::int64_t{load<std::uint32_t>(value + 8)} * 1000;
  } else if (type.physical == Physical::Int96) {
    constexpr std::int64_t julian_day_of_1970 = 2'440'588;
    time = __int128{load<std::int32_t>(value + 8) - julian_day_of_1970} * day +
           whole_microseconds(load<std::int64_t>(value));
  } else if (type.per_second > second) {
    return whole_microseconds(signed_of(type, value));
  } else {
    time = __int128{signed_of(type, value)} * (type.kind == Kind::Date ? day : second / type.per_second);
  }
  if (time != static_cast<std::int64_t>(time)) return {};
  return static_cast<std::int64_t>(time);
}

std::string spell(const LeafType& type, const std::byte* value) {
  switch (type.kind) {
    case Kind::Bool: return load<std::uint8_t>(value) != 0 ? "true" : "false";
    case Kind::Signed: return std::to_string(signed_of(type, value));
    case Kind::Unsigned:
      return std::to_string(type.width == 4 ? load<std::uint32_t>(value) : load<std::uint64_t>(value));
    case Kind::Float:
      return type.width == 8 ? spell_cell(ir::Scalar::F64, float_of(type, value))
                             : spell_cell(ir::Scalar::F32, static_cast<float>(float_of(type, value)));
    case Kind::Decimal: return spell_decimal(type, value);
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimeOfDay:
    case Kind::Interval: return spell_temporal(type, value);
    case Kind::Text:
    case Kind::Bytes: return std::string(bytes_of(type, value));
    case Kind::Uuid: return spell_uuid(value);
    case Kind::Null:
    case Kind::Unknown: break;
  }
  return "a value";
}

}  // namespace cleave::io::parquet
