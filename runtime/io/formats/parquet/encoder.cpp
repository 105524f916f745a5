#include "runtime/io/formats/parquet/encoder.hpp"

#include <charconv>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"
#include "runtime/io/formats/parquet/writing/chunk.hpp"
#include "runtime/io/formats/parquet/writing/plain.hpp"
#include "runtime/io/row_groups.hpp"

namespace cleave::io::parquet {
namespace {

int zstd_level_of(const Address& address) {
  constexpr int highest = 22;
  const std::string text = address.option("level").value_or("3");
  int level = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), level);
  if (error != std::errc() || end != text.data() + text.size() || level < 1 || level > highest) {
    address.refuse("`level` is that of zstd: a number from 1 to 22");
  }
  return level;
}

/// A step is one column. The note is the group's part of the footer, as if the group stood at offset 0.
class ColumnByColumn final : public GroupEncoding {
 public:
  ColumnByColumn(std::vector<columns::Batch> rows, const std::vector<writing::Leaf>& leaves,
                 const writing::ChunkOptions& options)
      : rows_(std::move(rows)), leaves_(leaves), options_(options) {
    for (const columns::Batch& batch : rows_) group_.num_rows += static_cast<std::int64_t>(batch.rows);
  }

  std::optional<EncodedGroup> step() override {
    const std::size_t column = group_.columns.size();
    group_.columns.push_back(
        {.meta_data = writing::put_chunk(encoded_.bytes, rows_, column, leaves_[column], options_)});
    group_.total_byte_size += group_.columns.back().meta_data->total_uncompressed_size;
    for (columns::Batch& batch : rows_) batch.columns[column] = {};
    if (group_.columns.size() < leaves_.size()) return std::nullopt;
    group_.total_compressed_size = std::ssize(encoded_.bytes);
    thrift::write(encoded_.note, group_);
    return std::move(encoded_);
  }

 private:
  std::vector<columns::Batch> rows_;
  const std::vector<writing::Leaf>& leaves_;
  const writing::ChunkOptions& options_;
  RowGroup group_;
  EncodedGroup encoded_;
};

class ParquetEncoder final : public GroupEncoder {
 public:
  ParquetEncoder(const Address& address, const std::vector<ir::Field>& fields)
      : options_{address.target(), zstd_level_of(address)}, leaves_(fields.begin(), fields.end()) {}

  [[nodiscard]] Framing framing() const override {
    return {.header = std::string(magic), .empty = std::string(magic) + index({}), .part_extension = ".parquet"};
  }

  [[nodiscard]] std::unique_ptr<GroupEncoding> start(std::vector<columns::Batch> rows) const override {
    return std::make_unique<ColumnByColumn>(std::move(rows), leaves_, options_);
  }

  [[nodiscard]] std::string index(std::string_view notes) const override {
    FileMetaData footer{.version = 2,
                        .schema = {{.name = "schema", .num_children = static_cast<std::int32_t>(leaves_.size())}},
                        .created_by = "cleave",
                        .column_orders = std::vector(leaves_.size(), ColumnOrder{.type_order = Empty{}})};
    for (const writing::Leaf& leaf : leaves_) {
      footer.schema.insert(footer.schema.end(), leaf.schema.begin(), leaf.schema.end());
    }
    for (std::int64_t offset = std::ssize(magic); !notes.empty();) {
      RowGroup& group = footer.row_groups.emplace_back();
      thrift::Reader reader(notes);
      reader.read(group);
      notes.remove_prefix(reader.offset());
      move_to(offset, group);
      offset += group.total_compressed_size.value();
      footer.num_rows += group.num_rows;
    }
    std::string bytes;
    thrift::write(bytes, footer);
    if (bytes.size() > INT32_MAX) {
      throw RunError(options_.output + ": error: the footer would be larger than 2 GiB; write a folder of parts");
    }
    writing::put_length(bytes, static_cast<std::uint32_t>(bytes.size()));
    return bytes.append(magic);
  }

 private:
  static void move_to(std::int64_t offset, RowGroup& group) {
    group.file_offset = offset;
    for (ColumnChunk& chunk : group.columns) {
      ColumnMetaData& pages = chunk.meta_data.value();
      pages.data_page_offset += offset;
      if (pages.dictionary_page_offset) *pages.dictionary_page_offset += offset;
    }
  }

  writing::ChunkOptions options_;
  std::vector<writing::Leaf> leaves_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Address& address, const std::vector<ir::Field>& fields) {
  if (fields.empty()) address.refuse("the format `parquet` needs at least one field in an output");
  return std::make_unique<ParquetEncoder>(address, fields);
}

}  // namespace cleave::io::parquet
