#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "include/cleave/cleave.hpp"
#include "planner/ir/graph.hpp"
#include "runtime/io/empty_batch.hpp"

// The library's rows into columns, and back.
namespace cleave::api {

/// Throws a BadRow that names the field, unless the row fits the input. Gives about the bytes that it takes in columns.
std::size_t check_row(const ir::Input& input, const Row& row);

/// For a row that has been checked.
void store_row(const ir::Input& input, const Row& row, const io::RowSlot& slot);

/// As in "got an integer".
std::string_view kind_phrase(Value::Kind kind);

Value scalar_at(ir::Scalar scalar, const std::byte* cell);

/// `values` has one for each column.
void load_row(const columns::Batch& batch, std::size_t row, std::vector<Value>& values);

}  // namespace cleave::api
