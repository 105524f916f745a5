#include "runtime/io/formats/parquet/own_scalar.hpp"

#include "runtime/io/formats/parquet/conversion.hpp"

namespace cleave::io::parquet {
namespace {

ir::Scalar nearest_scalar(const LeafType& type) {
  using enum ir::Scalar;
  switch (type.kind) {
    case Kind::Bool: return Bool;
    case Kind::Signed: return type.per_second != 0 ? Duration : type.bits <= 32 ? I32 : I64;
    case Kind::Unsigned: return type.bits < 32 ? I32 : I64;
    case Kind::Float: return type.physical == Physical::Double ? F64 : F32;
    case Kind::Decimal: return type.scale >= 0 && type.scale <= ir::max_scale ? ir::decimal_of(type.scale) : F64;
    case Kind::Date:
    case Kind::Timestamp: return Time;
    case Kind::TimeOfDay:
    case Kind::Interval: return Duration;
    default: return Str;
  }
}

}  // namespace

std::optional<ir::Scalar> own_scalar(const LeafType& type) {
  const ir::Scalar scalar = nearest_scalar(type);
  return converts(type, scalar) ? std::optional(scalar) : std::nullopt;
}

}  // namespace cleave::io::parquet
