#pragma once

#include <vector>

#include "include/cleave/tables.hpp"
#include "planner/ir/type.hpp"
#include "runtime/io/formats/arrow/array.hpp"

namespace cleave::api {

/// Of what an `io::arrow::Builder` has made of these fields.
Table make_table(const std::vector<ir::Field>& fields, io::arrow::Chunks chunks);

}  // namespace cleave::api
