#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "planner/ir/condition.hpp"
#include "runtime/columns/batch.hpp"

// Decides a Condition for rows that have been read.
namespace cleave::io {

using ColumnOf = std::function<const columns::Column&(std::size_t field)>;

/// Sets a byte for each row: 1 if it meets the condition, or else 0.
void test_rows(const ir::Condition& condition, const ColumnOf& column_of, std::size_t rows, std::uint8_t* passes);

}  // namespace cleave::io
