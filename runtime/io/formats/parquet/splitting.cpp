#include "runtime/io/formats/parquet/splitting.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/footer.hpp"
#include "runtime/io/formats/parquet/matching.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/statistics.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io::parquet {
namespace {

/// Shards that share a row group each unpack its dictionaries, and the pages in which their rows start. So only a group
/// well above the usual rows is cut, unless its columns would take much memory.
constexpr std::uint64_t usual_piece_rows = 1 << 18;
constexpr std::uint64_t least_piece_rows = 1 << 15;
constexpr std::uint64_t heaviest_piece = std::uint64_t{48} << 20;
/// No claim of a footer counts for more, so that sums of them cannot overflow.
constexpr std::int64_t largest_claim = std::int64_t{1} << 36;

std::uint64_t divide_up(std::uint64_t whole, std::uint64_t part) { return (whole + part - 1) / part; }

/// The bytes that a stretch's chunks take in the file.
std::uint64_t stored_size(const Stretch& stretch) {
  std::uint64_t bytes = 0;
  for (const ColumnMetaData& chunk : stretch.chunks) bytes += chunk.total_compressed_size;
  return bytes;
}

/// Before its version 1.2.9, parquet-mr left the header of the dictionary page out of a chunk's size.
bool undercounts_chunks(const FileMetaData& metadata) {
  const std::string writer = metadata.created_by.value_or("");
  return writer == "parquet-mr" || (writer.starts_with("parquet-mr version ") && writer < "parquet-mr version 1.2.9" &&
                                    writer.find('.', writer.find('.') + 1) == writer.find('.') + 2);
}

class GroupSplitter {
 public:
  GroupSplitter(SplitWriter& file, const StoredFile& stored, const Footer& footer, const FileLayout& layout)
      : file_(file), stored_(stored), footer_(footer) {
    std::set<std::int32_t> leaves;
    for (const std::size_t number : layout.nodes) {
      const Node& node = footer.schema.nodes[number];
      for (std::size_t leaf = 0; leaf < node.leaf_count; ++leaf) leaves.insert(node.first_leaf + leaf);
    }
    leaves_.assign(leaves.begin(), leaves.end());
    for (const ir::Field& field : file.fields.list()) row_bytes_ += field.type.bytes();
  }

  void run() {
    std::int64_t rows = 0;
    for (const RowGroup& group : footer_.metadata.row_groups) rows += group.num_rows;
    const auto first = static_cast<std::int64_t>(file_.first_row(rows));
    std::int64_t start = 0;
    for (const RowGroup& group : footer_.metadata.row_groups) {
      if (group.num_rows != 0 && start + group.num_rows > first) {
        add(whole_group(footer_, group, start, leaves_), std::max<std::int64_t>(first - start, 0));
      }
      start += group.num_rows;
    }
    flush();
  }

 private:
  /// About the memory that a row of the group takes once it is decoded.
  [[nodiscard]] std::uint64_t row_weight(const Stretch& group) const {
    std::uint64_t bytes = 0;
    for (std::size_t at = 0; at < leaves_.size(); ++at) {
      const ColumnMetaData& chunk = group.chunks[at];
      const Node& leaf = footer_.schema.leaf(leaves_[at]);
      if (leaf.type.physical == Physical::ByteArray || leaf.type.physical == Physical::FixedLenByteArray) {
        bytes += std::clamp<std::int64_t>(chunk.total_uncompressed_size, 0, largest_claim);
      }
      if (leaf.max_repetition != 0) bytes += std::min(chunk.num_values, largest_claim) * sizeof(std::int64_t);
    }
    return row_bytes_ + bytes / group.group_rows;
  }

  [[nodiscard]] std::uint64_t piece_count(const Stretch& group, std::uint64_t row_weight) const {
    const auto rows = static_cast<std::uint64_t>(group.group_rows);
    const std::uint64_t stored = std::max<std::uint64_t>(stored_size(group), 1);
    std::uint64_t pieces = (rows + usual_piece_rows / 2) / usual_piece_rows;
    // Every shard gets some of a small input.
    if (const std::uint64_t share = file_.usual_range_bytes(); share < usual_split_bytes) {
      pieces = std::max(pieces, std::min(stored / (4 * share), rows / least_piece_rows));
    }
    // Each shard that had a piece would fetch the whole group.
    if (connector_of(file_.path).info().remote) pieces = 1;
    if (file_.request.rows) pieces = divide_up(rows, std::max<std::uint64_t>(*file_.request.rows, 1));
    // Each piece has a copy of the whole group then.
    if (!file_.allows_ranges()) pieces = std::min(pieces, 4 * usual_split_bytes / stored);
    return std::max(pieces, divide_up(rows, std::max<std::uint64_t>(heaviest_piece / row_weight, 1)));
  }

  void add(Stretch group, std::int64_t first) {
    const std::uint64_t weight = row_weight(group);
    const auto step = static_cast<std::int64_t>(divide_up(group.group_rows, piece_count(group, weight)));
    const bool is_cut = step < group.group_rows;
    if (is_cut || rows_ + step > usual_piece_rows || weight_ + step * weight > heaviest_piece) flush();
    for (group.begin = first; group.begin < group.group_rows; group.begin = group.end) {
      group.end = std::min((group.begin / step + 1) * step, group.group_rows);
      piece_.stretches.push_back(group);
      rows_ += group.end - group.begin;
      weight_ += (group.end - group.begin) * weight;
      stored_bytes_ += stored_size(group);
      if (is_cut || rows_ >= file_.request.rows.value_or(2 * least_piece_rows) ||
          stored_bytes_ >= file_.usual_range_bytes()) {
        flush();
      }
    }
  }

  void flush() {
    if (piece_.stretches.empty()) return;
    const Stretch& last = piece_.stretches.back();
    const std::uint64_t after = last.group_start + last.end;
    file_.write_rows(file_.allows_ranges() ? as_range() : as_copy(), after);
    piece_.stretches.clear();
    rows_ = weight_ = stored_bytes_ = 0;
  }

  [[nodiscard]] Split as_range() const {
    std::uint64_t begin = footer_.offset;
    std::uint64_t end = 0;
    for (const Stretch& stretch : piece_.stretches) {
      for (const ColumnMetaData& chunk : stretch.chunks) {
        begin = std::min<std::uint64_t>(begin, chunk.data_page_offset);
        end = std::max<std::uint64_t>(end, chunk.data_page_offset + chunk.total_compressed_size);
      }
    }
    std::string index;
    thrift::write(index, piece_);
    return {.bytes = std::move(index), .begin = begin, .end = std::max(begin, end)};
  }

  Split as_copy() {
    std::vector<std::pair<std::int64_t, std::size_t>> places;
    std::int64_t offset = 0;
    for (Stretch& stretch : piece_.stretches) {
      for (ColumnMetaData& chunk : stretch.chunks) {
        places.emplace_back(std::exchange(chunk.data_page_offset, offset), chunk.total_compressed_size);
        offset += chunk.total_compressed_size;
      }
    }
    std::string bytes;
    thrift::write(bytes, piece_);
    std::size_t filled = bytes.size();
    bytes.resize(filled + offset);
    for (const auto& [start, size] : places) {
      if (stored_.read(bytes.data() + filled, size, start) < size) fail_shortened(file_.name);
      filled += size;
    }
    return {.bytes = std::move(bytes), .unpacked_bytes = weight_ / 2};
  }

  SplitWriter& file_;
  const StoredFile& stored_;
  const Footer& footer_;
  std::vector<std::int32_t> leaves_;
  std::uint64_t row_bytes_ = sizeof(std::int64_t);  ///< Of the cells, with the position.
  // The piece in hand.
  Piece piece_;
  std::uint64_t rows_ = 0;
  std::uint64_t weight_ = 0;
  std::uint64_t stored_bytes_ = 0;
};

}  // namespace

Stretch whole_group(const Footer& footer, const RowGroup& group, std::int64_t start,
                    const std::vector<std::int32_t>& leaves) {
  Stretch stretch{start, group.num_rows, 0, group.num_rows, leaves};
  for (const std::int32_t leaf : leaves) {
    ColumnMetaData& chunk = stretch.chunks.emplace_back(footer.chunk(group, leaf));
    chunk.data_page_offset = chunk_start(chunk);
    chunk.dictionary_page_offset.reset();
    chunk.path_in_schema.clear();
    chunk.statistics = reliable_statistics(footer, leaf, chunk);
  }
  if (stored_size(stretch) > footer.offset) fail_damaged("the chunks of a row group overlap");
  if (undercounts_chunks(footer.metadata)) {
    constexpr std::int64_t header_bytes = 100;
    for (ColumnMetaData& chunk : stretch.chunks) {
      const auto room = static_cast<std::int64_t>(footer.offset) - chunk.data_page_offset;
      chunk.total_compressed_size = std::min(chunk.total_compressed_size + header_bytes, room);
    }
  }
  return stretch;
}

void split_row_groups(SplitWriter& file, std::string_view format) try {
  Spooled copy;
  if (file.plain_file() == nullptr) copy = spool(file.feed);
  const StoredFile& stored = copy.file ? *copy.file : *file.plain_file();
  const Footer footer = read_footer(stored, copy.file ? copy.size : file.plain_bytes());

  FileLayout layout{.zone = zone_rules_of(file.request.address)};
  match_fields(footer.schema, file.request.address, file.fields, layout);
  const FileMetaData& all = footer.metadata;
  thrift::write(layout.footer, FileMetaData{.version = all.version, .schema = all.schema});
  file.set_layout(Layout::of(format, layout), true);
  if (!file.allows_ranges()) file.begin_bytes();
  GroupSplitter(file, stored, footer, layout).run();
} catch (const Unreadable& error) {
  throw RunError(file.name + ": error: " + error.what());
}

}  // namespace cleave::io::parquet
