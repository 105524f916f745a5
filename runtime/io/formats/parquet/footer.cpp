#include "runtime/io/formats/parquet/footer.hpp"

#include <fmt/format.h>

#include <boost/endian/conversion.hpp>
#include <utility>

#include "runtime/io/formats/parquet/arrow_schema.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"

namespace cleave::io::parquet {
namespace {

constexpr std::uint64_t largest_footer = std::uint64_t{256} << 20;
constexpr std::int64_t most_file_rows = std::int64_t{1} << 48;
/// The footer's length and the magic.
constexpr std::size_t trailer_bytes = 8;

[[noreturn]] void fail_encrypted() {
  throw Unreadable("it is encrypted, which Cleave cannot read; write a copy that is not");
}

void check_first_bytes(std::string_view start) {
  if (start.starts_with(encrypted_magic)) fail_encrypted();
  if (!start.starts_with(magic)) {
    throw Unreadable("this is no Parquet file, since it does not start with `PAR1`; name its format with `format=`");
  }
}

std::string bytes_at(const StoredFile& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read(bytes.data(), size, offset));
  return bytes;
}

void check_counts(const FileMetaData& metadata, const Schema& schema) {
  std::int64_t rows = 0;
  for (const RowGroup& group : metadata.row_groups) {
    if (group.columns.size() != schema.leaves.size()) fail_damaged("a row group has other columns than the schema");
    if (group.num_rows < 0 || group.num_rows > most_file_rows - rows) fail_damaged("a row group's size is impossible");
    if (group.num_rows != 0 && group.columns.empty()) fail_damaged("a row group has rows but no columns");
    rows += group.num_rows;
  }
  // Some old writers leave it at 0.
  if (metadata.num_rows != rows && metadata.num_rows != 0) {
    fail_damaged(fmt::format("it claims {} rows, but its row groups have {}", metadata.num_rows, rows));
  }
}

class SpoolFile final : public StoredFile {
 public:
  void append(std::string_view bytes, std::uint64_t offset) { write_at(copy_.file, copy_.name, bytes, offset); }
  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    return read_at(copy_.file, copy_.name, to, size, offset);
  }
  void require_unchanged() const override {}

 private:
  Temporary copy_ = open_temporary();
};

}  // namespace

const ColumnMetaData& Footer::chunk(const RowGroup& group, std::size_t leaf) const {
  const Node& node = schema.leaf(leaf);
  const ColumnChunk& column = group.columns[leaf];
  return in_column(schema.path_of(node), [&]() -> const ColumnMetaData& {
    if (column.crypto_metadata) fail_encrypted();
    if (column.file_path && !column.file_path->empty()) {
      throw Unreadable("its pages are in another file; name the files that hold the data");
    }
    if (!column.meta_data) fail_damaged("a chunk has no metadata");
    const ColumnMetaData& chunk = *column.meta_data;
    if (chunk.type != node.type.physical) fail_damaged("a chunk has another type than the schema");
    const auto start = static_cast<std::uint64_t>(chunk_start(chunk));
    if (start < magic.size() || start > offset || chunk.total_compressed_size <= 0 ||
        static_cast<std::uint64_t>(chunk.total_compressed_size) > offset - start) {
      fail_damaged("a chunk lies outside the file");
    }
    if (chunk.num_values < group.num_rows || (node.max_repetition == 0 && chunk.num_values != group.num_rows)) {
      fail_damaged(fmt::format("a chunk has {} values for {} rows", chunk.num_values, group.num_rows));
    }
    return chunk;
  });
}

Footer read_footer(const StoredFile& file, std::uint64_t size) {
  const bool has_room = size >= magic.size() + trailer_bytes;
  const std::string trailer = has_room ? bytes_at(file, size - trailer_bytes, trailer_bytes) : "";
  if (trailer.size() != trailer_bytes || !trailer.ends_with(magic)) {
    check_first_bytes(bytes_at(file, 0, magic.size()));
    throw Unreadable("the file is cut short, since it does not end with `PAR1`; write or copy it again");
  }
  const std::uint64_t length = boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(trailer.data()));
  if (length > size - magic.size() - trailer_bytes) fail_damaged("its footer is longer than the file");
  if (length > largest_footer) {
    throw Unreadable(fmt::format("its footer is larger than {} MiB; write fewer row groups", largest_footer >> 20));
  }
  const std::uint64_t offset = size - trailer_bytes - length;
  FileMetaData metadata;
  try {
    thrift::Reader(bytes_at(file, offset, length)).read(metadata);
  } catch (const thrift::CutShort&) {
    fail_damaged("its footer ends too early");
  }
  adopt_arrow_durations(metadata);
  Schema schema(metadata.schema);
  check_counts(metadata, schema);
  return {std::move(metadata), std::move(schema), offset};
}

Spooled spool(Feed& feed) {
  while (feed.text().size() < magic.size() && !feed.final()) feed.more();
  check_first_bytes(feed.text());
  auto file = std::make_unique<SpoolFile>();
  for (; !feed.text().empty() || !feed.final(); feed.consume(feed.text().size())) {
    if (feed.text().empty()) feed.more();
    file->append(feed.text(), feed.offset());
  }
  return {std::move(file), feed.offset()};
}

}  // namespace cleave::io::parquet
