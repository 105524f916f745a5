#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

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

/// Makes a string of the JSON that the text has from `start` on, unless it is one, and adds the colon of a key.
void end_json_key(std::string& text, std::size_t start);

/// The reason of a Misfit that is a list, such as "a list of length 2".
std::string list_reason(std::string_view what, const ir::Type& type);

/// Arrays from a column of scalars for each element, which is optional if they are. One column of nulls may stand for
/// all.
columns::Column join_elements(const ir::Type& type, std::size_t rows, std::size_t elements,
                              const std::function<columns::Column(std::size_t element, Misfits&)>& read,
                              const std::function<std::string(std::size_t element)>& name_of, Misfits& misfits);

}  // namespace cleave::io::parquet
