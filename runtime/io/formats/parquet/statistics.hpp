#pragma once

#include <cstddef>
#include <optional>

#include "planner/ir/scalar.hpp"
#include "runtime/io/filters/value_range.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"
#include "runtime/io/formats/parquet/footer.hpp"

// What a chunk's statistics prove.
namespace cleave::io::parquet {

/// Only what can be relied on, with bounds in the order of the leaf's type as `min_value` and `max_value`: both or
/// neither. The functions below take a chunk's statistics to be these.
std::optional<Statistics> reliable_statistics(const Footer& footer, std::size_t leaf, const ColumnMetaData& chunk);

/// Whether each of a leaf's values, nulls aside, is sure to fit the type.
bool values_fit(const GroupInput& group, const Node& leaf, ir::Scalar scalar);

/// Whether the node and all above it are sure to be there in every row.
bool is_never_null(const GroupInput& group, const Node& node);

/// Of a field of this type that takes the node.
ValueRange range_of(const GroupInput& group, const Node& node, const ir::Type& type);

}  // namespace cleave::io::parquet
