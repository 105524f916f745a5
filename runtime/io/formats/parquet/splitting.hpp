#pragma once

#include <string_view>

#include "runtime/io/split_writer.hpp"

namespace cleave::io::parquet {

/// Reads the footer and deals the row groups into splits: several small ones to a split, and a large one to several.
void split_row_groups(SplitWriter& file, std::string_view format);

}  // namespace cleave::io::parquet
