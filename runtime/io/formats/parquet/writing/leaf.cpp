#include "runtime/io/formats/parquet/writing/leaf.hpp"

#include <algorithm>
#include <utility>

namespace cleave::io::parquet::writing {
namespace {

SchemaElement element_for(ir::Scalar scalar) {
  using enum ir::Scalar;
  switch (without_scale(scalar)) {
    case Bool: return {.type = Physical::Boolean};
    case I32: return {.type = Physical::Int32};
    case I64:
    case Duration: return {.type = Physical::Int64};
    case F32: return {.type = Physical::Float};
    case F64: return {.type = Physical::Double};
    case Str:
      return {.type = Physical::ByteArray,
              .converted_type = Converted::Utf8,
              .logical_type = LogicalType{.string = Empty{}}};
    case Time:
      return {.type = Physical::Int64,
              .converted_type = Converted::TimestampMicros,
              .logical_type = LogicalType{.timestamp = TimeType{true, {.micros = Empty{}}}}};
    case Decimal:
      return {.type = Physical::FixedLenByteArray,
              .type_length = decimal_bytes,
              .converted_type = Converted::Decimal,
              .scale = scale_of(scalar),
              .precision = decimal_digits,
              .logical_type = LogicalType{.decimal = DecimalType{scale_of(scalar), decimal_digits}}};
  }
  return {};
}

}  // namespace

Leaf::Leaf(ir::Field stored) : field(std::move(stored)) {
  const ir::Type& type = field.type;
  for (std::size_t dimension = 0; dimension < type.shape.size(); ++dimension) {
    schema.push_back({.repetition_type = Repetition::Required,
                      .name = "element",
                      .num_children = 1,
                      .converted_type = Converted::List,
                      .logical_type = LogicalType{.list = Empty{}}});
    schema.push_back({.repetition_type = Repetition::Repeated, .name = "list", .num_children = 1});
  }
  schema.push_back(element_for(type.scalar));
  schema.back().repetition_type = Repetition::Required;
  schema.back().name = "element";
  schema.front().name = field.name;
  if (type.optional) schema.front().repetition_type = Repetition::Optional;

  max_repetition = static_cast<unsigned>(type.shape.size());
  max_definition = max_repetition + (type.optional ? 1 : 0);
  definition = type.optional ? 1 : 0;
  for (const std::int64_t extent : type.shape) {
    if (extent == 0) break;
    ++definition;
    levels_in_row *= static_cast<std::size_t>(extent);
  }
}

std::vector<std::uint8_t> Leaf::repetitions() const {
  const std::vector<std::int64_t>& shape = field.type.shape;
  std::vector<std::uint8_t> levels(levels_in_row);
  std::size_t stride = 1;
  for (auto depth = static_cast<std::size_t>(std::ranges::find(shape, 0) - shape.begin()); depth > 0; --depth) {
    for (std::size_t at = 0; at < levels.size(); at += stride) levels[at] = static_cast<std::uint8_t>(depth);
    stride *= static_cast<std::size_t>(shape[depth - 1]);
  }
  levels.front() = 0;
  return levels;
}

}  // namespace cleave::io::parquet::writing
