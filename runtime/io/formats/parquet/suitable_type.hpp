#pragma once

#include <optional>

#include "planner/ir/type.hpp"
#include "runtime/io/formats/parquet/footer.hpp"

namespace cleave::io::parquet {

/// The type nearest to a column's own that all of its values in the file fit, if there is one. Throws Unreadable.
std::optional<ir::Type> suitable_type(const StoredFile& file, const Footer& footer, std::size_t node);

}  // namespace cleave::io::parquet
