#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/io/formats/parquet/footer.hpp"
#include "runtime/io/formats/parquet/layout.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io::parquet {

/// All the rows of a group that has some, and `start` rows before it, with the chunks of these leaves. Throws
/// Unreadable.
Stretch whole_group(const Footer& footer, const RowGroup& group, std::int64_t start,
                    const std::vector<std::int32_t>& leaves);

/// Reads the footer and deals the row groups into splits: several small ones to a split, and a large one to several.
void split_row_groups(SplitWriter& file, std::string_view format);

}  // namespace cleave::io::parquet
