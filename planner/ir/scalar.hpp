#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/ir/enum_table.hpp"

// The table of scalar types. How each is spelled as text is in runtime/columns/spelling.cpp.
namespace cleave::ir {

/// Checkpoints and generated code hold these values, so new ones go at the end. A decimal takes one value for each
/// scale, from `Decimal` on, so whatever copies, compares or stores a Scalar keeps the scale with it. A switch over the
/// types is therefore on `without_scale`.
enum class Scalar : std::uint8_t { Bool, I32, I64, F32, F64, Str, Time, Duration, Decimal };

inline constexpr int max_scale = 18;

/// `scale` is from 0 to `max_scale`.
constexpr Scalar decimal_of(int scale) { return static_cast<Scalar>(static_cast<int>(Scalar::Decimal) + scale); }
constexpr bool is_decimal(Scalar scalar) { return scalar >= Scalar::Decimal && scalar <= decimal_of(max_scale); }
/// The digits after the point. It is 0 for any type that is no decimal.
constexpr int scale_of(Scalar scalar) {
  return is_decimal(scalar) ? static_cast<int>(scalar) - static_cast<int>(Scalar::Decimal) : 0;
}
constexpr Scalar without_scale(Scalar scalar) { return is_decimal(scalar) ? Scalar::Decimal : scalar; }

inline constexpr std::array<std::string_view, max_scale + 1> decimal_names{
    "decimal(0)",  "decimal(1)",  "decimal(2)",  "decimal(3)",  "decimal(4)",  "decimal(5)",  "decimal(6)",
    "decimal(7)",  "decimal(8)",  "decimal(9)",  "decimal(10)", "decimal(11)", "decimal(12)", "decimal(13)",
    "decimal(14)", "decimal(15)", "decimal(16)", "decimal(17)", "decimal(18)"};

/// What the values mean, which decides the operations that take them.
enum class ScalarKind : std::uint8_t { Bool, Integer, Float, Text, Time, Duration, Decimal };

/// How a value is held. Values are copied, ordered and hashed as their cells are, whatever they mean.
enum class Storage : std::uint8_t { U8, I32, I64, F32, F64, Text };

struct ScalarInfo {
  std::string_view name;  ///< As a program spells it.
  ScalarKind kind = ScalarKind::Bool;
  Storage storage = Storage::U8;
  std::size_t width = 0;         ///< Bytes of one value in a column or an array. Text is a view.
  std::string_view c_name;       ///< `cl_` before it is the C type, and it ends the names of the prelude's functions.
  std::optional<int> rank = {};  ///< A number widens to any of a higher rank.
};

constexpr ScalarInfo scalar_row(Scalar scalar) {
  switch (without_scale(scalar)) {
    case Scalar::Bool: return {"bool", ScalarKind::Bool, Storage::U8, 1, "u8"};
    case Scalar::I32: return {"i32", ScalarKind::Integer, Storage::I32, 4, "i32", 0};
    case Scalar::I64: return {"i64", ScalarKind::Integer, Storage::I64, 8, "i64", 1};
    case Scalar::F32: return {"f32", ScalarKind::Float, Storage::F32, 4, "f32", 2};
    case Scalar::F64: return {"f64", ScalarKind::Float, Storage::F64, 8, "f64", 3};
    case Scalar::Str: return {"str", ScalarKind::Text, Storage::Text, 16, "text"};
    case Scalar::Time: return {"time", ScalarKind::Time, Storage::I64, 8, "i64"};
    case Scalar::Duration: return {"duration", ScalarKind::Duration, Storage::I64, 8, "i64"};
    case Scalar::Decimal: return {decimal_names.at(scale_of(scalar)), ScalarKind::Decimal, Storage::I64, 8, "i64"};
  }
  return {};
}

inline constexpr auto all_scalars = enumerators<Scalar, scalar_row>();
inline constexpr auto scalar_rows = rows_of<scalar_row>(all_scalars);

/// False of a value from a damaged file, for which `info` throws.
constexpr bool is_known(Scalar scalar) { return static_cast<std::size_t>(scalar) < all_scalars.size(); }
constexpr const ScalarInfo& info(Scalar scalar) { return scalar_rows.at(static_cast<std::size_t>(scalar)); }

constexpr bool is_integer(Scalar scalar) { return info(scalar).kind == ScalarKind::Integer; }
constexpr bool is_float(Scalar scalar) { return info(scalar).kind == ScalarKind::Float; }
/// Not a decimal: the checker turns arithmetic on those into arithmetic on integers.
constexpr bool is_number(Scalar scalar) { return is_integer(scalar) || is_float(scalar); }
constexpr bool is_temporal(Scalar scalar) {
  return info(scalar).kind == ScalarKind::Time || info(scalar).kind == ScalarKind::Duration;
}
constexpr std::size_t byte_width(Scalar scalar) { return info(scalar).width; }

/// Whether the checker converts the one to the other without being asked.
constexpr bool widens(Scalar from, Scalar to) {
  return from == to || (info(from).rank && info(from).rank < info(to).rank);
}

constexpr std::optional<Scalar> scalar_named(std::string_view name) {
  for (const Scalar scalar : all_scalars) {
    if (info(scalar).name == name) return scalar;
  }
  return std::nullopt;
}

}  // namespace cleave::ir
