#include "runtime/io/formats/parquet/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "planner/calendar/dates.hpp"

namespace cleave::io::parquet {
namespace {

using Bounds = std::pair<ir::Condition::Value, ir::Condition::Value>;

bool is_in_bytes(const LeafType& type) {
  return type.physical == Physical::ByteArray || type.physical == Physical::FixedLenByteArray;
}

/// Whether `min_value` and `max_value` are in the order of the values.
bool has_type_order(const FileMetaData& file, std::size_t leaf, const LeafType& type) {
  if (!file.column_orders || leaf >= file.column_orders->size()) return false;
  // Arrow compared the bytes of decimals wrongly until version 4, when it took another name.
  if (type.kind == Kind::Decimal && is_in_bytes(type) && file.created_by &&
      file.created_by->starts_with("parquet-cpp version")) {
    return false;
  }
  const ColumnOrder& order = (*file.column_orders)[leaf];
  return order.type_order || (order.ieee_754_total_order && type.kind == Kind::Float);
}

/// Whether the conversion keeps the order of values, and fails for none that lies between two that fit.
bool is_monotonic(const LeafType& from, ir::Scalar to) {
  switch (from.kind) {
    case Kind::Bool: return to == ir::Scalar::Bool;
    case Kind::Signed:
    case Kind::Unsigned:
    case Kind::Decimal: return is_float(to) || ((is_integer(to) || is_decimal(to)) && scale_of(to) >= from.scale);
    case Kind::Float: return is_float(to);
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimeOfDay: return is_temporal(to);
    default: return false;
  }
}

/// Nothing for NaN, or if it does not fit.
std::optional<ir::Condition::Value> bound_as_cell(const Conversion& conversion, const std::string& bound) {
  const columns::Column cell = columns::Column::make({conversion.to()}, 1);
  columns::Arena texts;
  if (!conversion.convert_bound(bound, cell.cells.get(), texts)) return {};
  return io::range_of(cell, 0).least;
}

std::optional<Bounds> converted_bounds(const GroupInput& group, const Node& leaf, ir::Scalar scalar) {
  const std::optional<Statistics>& statistics = group.chunk(leaf.first_leaf).statistics;
  if (!statistics || !statistics->min_value || !statistics->max_value) return {};
  Bounds bounds{*statistics->min_value, *statistics->max_value};
  // A text that was cut short is still a bound, though it need not be UTF-8.
  if (scalar != ir::Scalar::Str || (leaf.type.kind != Kind::Text && leaf.type.kind != Kind::Bytes)) {
    if (!is_monotonic(leaf.type, scalar)) return {};
    const Conversion conversion(leaf.type, scalar, group.zone);
    const auto least = bound_as_cell(conversion, *statistics->min_value);
    const auto greatest = bound_as_cell(conversion, *statistics->max_value);
    if (!least || !greatest) return {};
    bounds = {*least, *greatest};
  }
  return bounds.first <= bounds.second ? std::optional(bounds) : std::nullopt;
}

bool is_infinite(const ir::Condition::Value& value) {
  return std::holds_alternative<double>(value) && std::isinf(std::get<double>(value));
}

/// A local time that does not exist is moved past later ones, by a day at most.
void allow_for_gaps(Bounds& bounds) {
  using Limits = std::numeric_limits<std::int64_t>;
  constexpr std::int64_t day = calendar::day;
  bounds = {std::max(std::get<std::int64_t>(bounds.first), Limits::min() + day) - day,
            std::min(std::get<std::int64_t>(bounds.second), Limits::max() - day) + day};
}

}  // namespace

std::optional<Statistics> reliable_statistics(const Footer& footer, std::size_t leaf, const ColumnMetaData& chunk) {
  if (!chunk.statistics) return {};
  const Statistics& given = *chunk.statistics;
  const LeafType& type = footer.schema.leaf(leaf).type;
  Statistics kept;
  if (given.null_count >= 0 && given.null_count <= chunk.num_values) kept.null_count = given.null_count;
  if (given.nan_count == 0) kept.nan_count = 0;
  if (type.physical == Physical::Int96) return kept;
  if (given.min_value && given.max_value && has_type_order(footer.metadata, leaf, type)) {
    kept.min_value = given.min_value;
    kept.max_value = given.max_value;
  } else if (given.min && given.max && !is_in_bytes(type) && type.kind != Kind::Unsigned) {
    // Old writers compared all values, and all bytes, as signed.
    kept.min_value = given.min;
    kept.max_value = given.max;
  }
  return kept;
}

bool values_fit(const GroupInput& group, const Node& leaf, ir::Scalar scalar) {
  const ColumnMetaData& chunk = group.chunk(leaf.first_leaf);
  if (chunk.statistics && chunk.statistics->null_count == chunk.num_values) return true;
  if (Conversion(leaf.type, scalar, group.zone).is_total()) return true;
  if (!is_monotonic(leaf.type, scalar)) return false;
  // An infinity fits an f32, while a large number before it may not.
  const std::optional<Bounds> bounds = converted_bounds(group, leaf, scalar);
  return bounds && !is_infinite(bounds->first) && !is_infinite(bounds->second);
}

bool is_never_null(const GroupInput& group, const Node& node) {
  if (node.max_definition == (node.is_repeated() ? 1 : 0)) return true;
  for (std::size_t leaf = node.first_leaf; leaf < node.first_leaf + node.leaf_count; ++leaf) {
    // Writers differ on whether the count takes in lists that are null.
    const std::optional<Statistics>& statistics = group.chunk(leaf).statistics;
    if (group.schema.leaf(leaf).max_repetition == 0 && statistics && statistics->null_count == 0) return true;
  }
  return false;
}

ValueRange range_of(const GroupInput& group, const Node& node, const ir::Type& type) {
  if (type.is_array() || !node.is_flat()) return {};
  const ColumnMetaData& chunk = group.chunk(node.first_leaf);
  const Statistics statistics = chunk.statistics.value_or(Statistics{});
  if (statistics.null_count == chunk.num_values) return {.may_be_nan = false, .may_have_values = false};
  const bool has_floats = node.type.kind == Kind::Float;
  ValueRange range{.may_be_null = !is_never_null(group, node),
                   .may_be_nan = is_float(type.scalar) &&
                                 (has_floats ? !statistics.nan_count : !is_monotonic(node.type, type.scalar))};
  std::optional<Bounds> bounds = converted_bounds(group, node, type.scalar);
  if (!bounds) return range;
  if (group.zone != nullptr && node.type.is_local) allow_for_gaps(*bounds);
  range.least = std::move(bounds->first);
  range.greatest = std::move(bounds->second);
  return range;
}

}  // namespace cleave::io::parquet
