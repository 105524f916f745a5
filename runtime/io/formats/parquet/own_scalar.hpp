#pragma once

#include <optional>

#include "planner/ir/scalar.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

namespace cleave::io::parquet {

/// The type that is nearest to a leaf's own, for where no field declares one. Nothing if no field can take its values.
std::optional<ir::Scalar> own_scalar(const LeafType& type);

}  // namespace cleave::io::parquet
