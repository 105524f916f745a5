#pragma once

#include <span>
#include <string>

#include "runtime/columns/batch.hpp"

namespace cleave::columns {

/// A row as a JSON object.
std::string row_as_json(std::span<const ir::Field> fields, const Batch& batch, std::size_t row);

/// For messages: the same, with long values and wide rows cut short.
std::string describe_row_as_json(std::span<const std::string> names, const Batch& batch, std::size_t row);

}  // namespace cleave::columns
