#pragma once

#include <span>
#include <string>

#include "runtime/columns/batch.hpp"
#include "runtime/io/formats/parquet/writing/leaf.hpp"

namespace cleave::io::parquet::writing {

struct ChunkOptions {
  std::string output;  ///< For messages.
  int level = 0;       ///< Of zstd.
};

/// Appends the pages of one column of a row group. Their bytes do not depend on how the rows fall into batches. The
/// offsets in the result are those in `out`.
ColumnMetaData put_chunk(std::string& out, std::span<const columns::Batch> rows, std::size_t column, const Leaf& leaf,
                         const ChunkOptions& options);

}  // namespace cleave::io::parquet::writing
