#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/formats/parquet/metadata.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

namespace cleave::io::parquet {

/// A file's footer, whose counts of rows and columns agree.
struct Footer {
  FileMetaData metadata;
  Schema schema;
  std::uint64_t offset = 0;  ///< All pages lie before it.

  /// The chunk of a leaf. Throws Unreadable, with the column's name, unless it lies in the file and suits the schema.
  [[nodiscard]] const ColumnMetaData& chunk(const RowGroup& group, std::size_t leaf) const;
};

/// Throws Unreadable.
Footer read_footer(const StoredFile& file, std::uint64_t size);

/// The footer comes last, so a stream is kept in a temporary file until it has ended.
struct Spooled {
  std::unique_ptr<StoredFile> file;
  std::uint64_t size = 0;
};
/// Throws Unreadable at once if the stream does not start as a Parquet file does.
Spooled spool(Feed& feed);

}  // namespace cleave::io::parquet
