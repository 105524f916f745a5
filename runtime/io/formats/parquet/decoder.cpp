#include "runtime/io/formats/parquet/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"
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

/// The chunks that a split holds.
class HeldChunks final : public StoredFile {
 public:
  explicit HeldChunks(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    return bytes_.copy(to, size, std::min<std::uint64_t>(offset, bytes_.size()));
  }
  void require_unchanged() const override {}

 private:
  std::string_view bytes_;
};

/// Valid cells for a field that nothing reads.
columns::Column filler_column(const ir::Type& type, std::size_t rows) {
  columns::Column column = columns::Column::make(type, rows);
  std::memset(column.cells.get(), 0, rows * columns::cell_width(type));
  if (type.optional) {
    std::memset(column.nulls(), 1, rows);
  } else if (type.is_array()) {
    const auto zeros = columns::allocate(type.bytes());
    std::memset(zeros.get(), 0, type.bytes());
    std::fill_n(column.as<std::byte*>(), rows, zeros.get());
    column.payload = zeros;
  }
  return column;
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
    const HeldChunks held(bytes);
    source_.file = input.file != nullptr ? input.file : &held;
    source_.allowance.renew(input.file != nullptr ? input.split.end - input.split.begin : bytes.size());
    try {
      for (const Stretch& stretch : piece.stretches) decode_stretch(input.split, stretch, collector);
    } catch (const Unreadable& error) {
      collector.reject({collector.base + collector.records, collector.records, error.what(), true});
    }
    collector.lines = collector.records;
    const Stretch& first = piece.stretches.at(0);
    const Stretch& last = piece.stretches.back();
    return std::move(collector).finish(first.group_start + first.begin, last.group_start + last.end);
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
    std::int64_t row = 0;
    std::vector<std::unique_ptr<FieldReader>> readers{};  ///< Null for a field that need not be read.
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
        kept->row <= stretch.begin) {
      return std::move(*kept);
    }
    OpenGroup group{split.name, split.version, stretch.group_start};
    const GroupInput input{schema_, stretch, source_, zone_};
    for (std::size_t number = 0; number < collector.fields.size(); ++number) {
      const ir::Field& field = collector.fields[number];
      const std::span<const std::size_t> nodes = layout_.nodes_of(number);
      const bool is_read = collector.needed[number] || !all_fit(input, nodes, field);
      group.readers.push_back(is_read ? make_field_reader(input, nodes, field) : nullptr);
    }
    return group;
  }

  void decode_stretch(const Split& split, const Stretch& stretch, Collector& collector) {
    if (collector.stopped()) return;
    if (is_ruled_out({schema_, stretch, source_, zone_}, collector.fields, collector.wanted)) {
      collector.records += stretch.end - stretch.begin;
      return;
    }
    OpenGroup group = open(split, stretch, collector);
    for (const auto& reader : group.readers) {
      if (reader && stretch.begin != group.row) reader->skip(stretch.begin - group.row);
    }
    for (group.row = stretch.begin; group.row < stretch.end && !collector.stopped();) {
      const std::size_t rows = std::min<std::uint64_t>(stretch.end - group.row, collector.capacity);
      decode_batch(group, rows, collector);
      group.row += static_cast<std::int64_t>(rows);
    }
    if (group.row < stretch.group_rows) kept_ = std::move(group);
  }

  void decode_batch(const OpenGroup& group, std::size_t rows, Collector& collector) {
    columns::Batch batch{rows};
    batch.columns.reserve(group.readers.size());
    std::vector<BadRow> bad_rows;
    Misfits misfits;
    for (std::size_t field = 0; field < group.readers.size(); ++field) {
      FieldReader* const reader = group.readers[field].get();
      if (reader != nullptr) {
        columns::Column column = reader->read(rows, misfits);
        if (collector.needed[field]) batch.columns.push_back(std::move(column));
      }
      if (!collector.needed[field]) batch.columns.push_back(filler(field, collector));
      for (const Misfit& misfit : std::exchange(misfits, {})) {
        const std::int64_t row = collector.records + static_cast<std::int64_t>(misfit.index);
        bad_rows.push_back(
            {collector.base + row, row, fmt::format("field `{}`{}", collector.fields[field].name, misfit.reason)});
      }
    }
    for (BadRow& row : bad_rows) collector.reject(std::move(row));
    batch.position = columns::Column::make({ir::Scalar::I64}, rows);
    auto* const positions = batch.position->as<std::int64_t>();
    std::iota(positions, positions + rows, collector.base + collector.records);
    collector.records += static_cast<std::int64_t>(rows);
    collector.add(std::move(batch));
  }

  const columns::Column& filler(std::size_t field, const Collector& collector) {
    fillers_.resize(collector.fields.size());
    if (!fillers_[field].cells) fillers_[field] = filler_column(collector.fields[field].type, collector.capacity);
    return fillers_[field];
  }

  FileLayout layout_;
  FileMetaData metadata_;
  Schema schema_;
  const calendar::Zone* zone_;
  PageSource source_;
  std::optional<OpenGroup> kept_;
  std::vector<columns::Column> fillers_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const Layout& layout) { return std::make_unique<GroupDecoder>(layout); }

}  // namespace cleave::io::parquet
