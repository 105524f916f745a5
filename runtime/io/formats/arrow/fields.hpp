#pragma once

#include <span>

#include "runtime/io/formats/arrow/values.hpp"

// How the columns of a frame become the values of a field. Each takes one column, or one for each element of an array.
namespace cleave::io::arrow {

/// Whether the types show that all of the values fit.
bool all_fit(std::span<const Type> types, std::span<const Slice> slices, const ir::Type& field);

/// Adds the rows whose values do not fit. Their cells are still valid.
columns::Column read_field(ValueReader& reader, std::span<const Type> types, std::span<const Slice> slices,
                           const ir::Type& field, parquet::Misfits& misfits);

}  // namespace cleave::io::arrow
