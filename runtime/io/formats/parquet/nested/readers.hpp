#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "runtime/io/formats/parquet/field_reader.hpp"

// The readers of fields that take more than one value from a row.
namespace cleave::io::parquet {

/// A list, map or struct that has a leaf, as compact JSON.
std::unique_ptr<FieldReader> make_json_reader(const GroupInput& group, const Node& node, const ir::Type& type);

/// Lists of values, nested once for each dimension, as arrays.
std::unique_ptr<FieldReader> make_list_reader(const GroupInput& group, const Node& node, const ir::Type& type);

/// Leaves that are not repeated, one for each element, as arrays.
std::unique_ptr<FieldReader> make_wide_reader(const GroupInput& group, std::span<const std::size_t> nodes,
                                              const ir::Type& type);

}  // namespace cleave::io::parquet
