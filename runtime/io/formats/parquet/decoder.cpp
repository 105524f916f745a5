#include "runtime/io/formats/parquet/decoder.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/empty_batch.hpp"
#include "runtime/io/file_in_memory.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/group_reader.hpp"
#include "runtime/io/formats/parquet/statistics.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io::parquet {
namespace {

/// Gives what it reads from the front of the bytes.
template <class Struct>
Struct take_struct(std::string_view& bytes) try {
  Struct value;
  thrift::Reader reader(bytes);
  reader.read(value);
  bytes.remove_prefix(reader.offset());
  return value;
} catch (const std::exception&) {
  throw RunError("error: a split of a Parquet file is damaged");
} catch (const thrift::CutShort&) {
  throw RunError("error: a split of a Parquet file is cut short");
}

FileMetaData metadata_of(const FileLayout& layout) {
  std::string_view bytes = layout.footer;
  return take_struct<FileMetaData>(bytes);
}

void add_ranges(const GroupInput& group, const Node& node, std::vector<ByteRange>& ranges) {
  for (std::size_t leaf = node.first_leaf; leaf < node.first_leaf + node.leaf_count; ++leaf) {
    const ColumnMetaData& chunk = group.chunk(leaf);
    const auto start = static_cast<std::uint64_t>(chunk.data_page_offset);
    ranges.push_back({start, start + chunk.total_compressed_size});
  }
}

class GroupDecoder final : public Decoder {
 public:
  explicit GroupDecoder(const Layout& layout)
      : layout_(layout.as<FileLayout>()),
        metadata_(metadata_of(layout_)),
        schema_(metadata_.schema),
        zone_(zone_with(layout_.zone)) {}

  ParsedSplit decode(const SplitInput& input, std::optional<std::uint64_t> /*start*/, Collector collector) override {
    std::string_view bytes = input.split.bytes;
    const auto piece = take_struct<Piece>(bytes);
    const FileInMemory held(bytes);  // The chunks that the split holds.
    source_.file = input.file != nullptr ? input.file : &held;
    if (fillers_.empty()) fillers_ = filler_columns(collector.fields, collector.needed, collector.capacity);
    // A run of rows fails as a whole. To name the very row, however the rows were cut, the split is read again.
    for (std::optional<std::int64_t> suspect;;) {
      source_.allowance.renew(input.file != nullptr ? input.split.end - input.split.begin : bytes.size());
      Collector attempt = collector;
      try {
        for (const Stretch& stretch : piece.stretches) decode_stretch(input.split, stretch, suspect, attempt);
      } catch (const Unreadable& error) {
        if (!suspect || attempt.records < *suspect) {
          suspect = attempt.records;
          continue;
        }
        attempt.reject({attempt.base + attempt.records, attempt.records, error.what(), true});
      }
      attempt.lines = attempt.records;
      const Stretch& first = piece.stretches.at(0);
      const Stretch& last = piece.stretches.back();
      return std::move(attempt).finish(first.group_start + first.begin, last.group_start + last.end);
    }
  }

  void copy_texts(const SplitInput& /*input*/, std::int64_t /*base*/, const Extent& /*extent*/,
                  std::span<BadRow> /*rows*/) override {}

  std::vector<ByteRange> ranges_of(const Split& split, const Projection& projection) override {
    std::string_view bytes = split.bytes;
    const auto piece = take_struct<Piece>(bytes);
    std::vector<ByteRange> ranges;
    for (const Stretch& stretch : piece.stretches) {
      const GroupInput group{schema_, stretch, source_, zone_};
      if (is_ruled_out(group, projection.fields, projection.wanted)) continue;
      for (std::size_t field = 0; field < projection.fields.size(); ++field) {
        if (!projection.needed[field] && all_fit(group, layout_.nodes_of(field), projection.fields[field])) continue;
        for (const std::size_t node : layout_.nodes_of(field)) add_ranges(group, schema_.nodes[node], ranges);
      }
    }
    return ranges;
  }

 private:
  /// A row group that is read up to some row. It is kept for a later split that has more of its rows.
  struct OpenGroup {
    std::string name;
    std::string version;
    std::int64_t start = 0;
    GroupReader reader;
  };

  /// Whether the group is sure to have neither a row that is wanted nor a bad one.
  [[nodiscard]] bool is_ruled_out(const GroupInput& group, const std::vector<ir::Field>& fields,
                                  const ir::Condition& wanted) const {
    const auto range = [&](std::size_t field) {
      return range_of(group, schema_.nodes[layout_.nodes_of(field).front()], fields[field].type);
    };
    if (may_hold(wanted, range)) return false;
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (!all_fit(group, layout_.nodes_of(field), fields[field])) return false;
    }
    return true;
  }

  OpenGroup open(const Split& split, const Stretch& stretch, const Collector& collector) {
    std::optional<OpenGroup> kept = std::exchange(kept_, std::nullopt);
    if (kept && kept->name == split.name && kept->version == split.version && kept->start == stretch.group_start &&
        kept->reader.row() <= stretch.begin) {
      return std::move(*kept);
    }
    return {split.name, split.version, stretch.group_start,
            GroupReader({schema_, stretch, source_, zone_}, layout_, collector, ++groups_opened_)};
  }

  /// With a `suspect` it leaves out no row, and takes one row at a time from that row of the split on.
  void decode_stretch(const Split& split, const Stretch& stretch, std::optional<std::int64_t> suspect,
                      Collector& collector) {
    if (collector.stopped()) return;
    if (is_ruled_out({schema_, stretch, source_, zone_}, collector.fields, collector.wanted)) {
      collector.records += stretch.end - stretch.begin;
      return;
    }
    OpenGroup group = open(split, stretch, collector);
    GroupReader& reader = group.reader;
    for (std::int64_t row = stretch.begin; row < stretch.end && !collector.stopped(); row = reader.row()) {
      auto rows = std::min(stretch.end - row, static_cast<std::int64_t>(reader.suitable_rows()));
      if (suspect && collector.records < *suspect + static_cast<std::int64_t>(reader.most_rows())) {
        rows = std::clamp<std::int64_t>(*suspect - collector.records, 1, rows);
      }
      reader.read(row, rows, !suspect, fillers_, collector);
    }
    if (reader.row() < stretch.group_rows) kept_ = std::move(group);
  }

  FileLayout layout_;
  FileMetaData metadata_;
  Schema schema_;
  const calendar::Zone* zone_;
  PageSource source_;
  std::optional<OpenGroup> kept_;
  std::uint64_t groups_opened_ = 0;
  std::vector<columns::Column> fillers_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const Layout& layout) { return std::make_unique<GroupDecoder>(layout); }

}  // namespace cleave::io::parquet
