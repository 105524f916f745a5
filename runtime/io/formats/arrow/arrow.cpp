#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/io/empty_batch.hpp"
#include "runtime/io/file_in_memory.hpp"
#include "runtime/io/format.hpp"
#include "runtime/io/formats/arrow/fields.hpp"
#include "runtime/io/lent_memory.hpp"
#include "transport/wire.hpp"

namespace cleave::io {
namespace arrow {
namespace {

class FrameDecoder final : public Decoder {
 public:
  explicit FrameDecoder(const Layout& layout) : header_(transport::decode<Header>(layout.as<FrameLayout>().columns)) {}

  ParsedSplit decode(const SplitInput& input, std::optional<std::uint64_t> /*start*/, Collector collector) override {
    std::string_view bytes = input.split.bytes;
    transport::decode_front<std::vector<LentPiece>>(bytes);
    const auto index = transport::decode_front<Index>(bytes);
    const FileInMemory held(bytes);
    ValueReader reader(input.file != nullptr ? *input.file : held, input.split.name);
    if (fillers_.empty()) fillers_ = filler_columns(collector.fields, collector.needed, collector.capacity);
    std::uint64_t stop = index.first_row;
    for (const Stretch& stretch : index.stretches) {
      if (!collector.stopped()) decode_stretch(reader, stretch, collector);
      stop += stretch.rows;
    }
    collector.lines = collector.records;
    return std::move(collector).finish(index.first_row, stop);
  }

  void copy_texts(const SplitInput& /*input*/, std::int64_t /*base*/, const Extent& /*extent*/,
                  std::span<BadRow> /*rows*/) override {}

 private:
  struct Field {
    columns::Column cells;
    parquet::Misfits misfits;
    std::size_t rejected = 0;  ///< How many of those.
    bool should_fit = false;
  };

  void decode_stretch(ValueReader& reader, const Stretch& stretch, Collector& collector) {
    std::vector<Field> fields(collector.fields.size());
    for (std::size_t place = 0, begin = 0; place < fields.size(); begin = header_.ends[place++]) {
      const auto types = std::span(header_.types).subspan(begin, header_.ends.at(place) - begin);
      const auto slices = std::span(stretch.columns).subspan(begin, types.size());
      const ir::Type& type = collector.fields[place].type;
      Field& field = fields[place];
      field.should_fit = all_fit(types, slices, type);
      if (collector.needed[place] || !field.should_fit)
        field.cells = read_field(reader, types, slices, type, field.misfits);
    }
    for (std::size_t first = 0; first < stretch.rows && !collector.stopped(); first += collector.capacity) {
      columns::Batch batch{std::min<std::size_t>(stretch.rows - first, collector.capacity), fillers_};
      for (std::size_t place = 0; place < fields.size(); ++place) {
        if (collector.needed[place]) batch.columns[place] = columns::slice(fields[place].cells, first);
        reject_misfits(fields[place], collector.fields[place].name, first, batch.rows, collector);
      }
      Packing packing{.first_position = collector.base + collector.records};
      collector.records += static_cast<std::int64_t>(batch.rows);
      if (!collector.packs || collector.has_rejected()) batch = std::exchange(packing, {}).unpack(std::move(batch));
      collector.add(std::move(batch), std::move(packing));
    }
  }

  static void reject_misfits(Field& field, const std::string& name, std::size_t first, std::size_t rows,
                             Collector& collector) {
    for (; field.rejected < field.misfits.size(); ++field.rejected) {
      const parquet::Misfit& misfit = field.misfits[field.rejected];
      if (misfit.index >= first + rows) break;
      const std::int64_t row = collector.records + static_cast<std::int64_t>(misfit.index - first);
      // Another plan might not read this value, so to skip its row would let the plan change the output.
      const std::string reason = field.should_fit ? misfit.reason.substr(0, misfit.reason.rfind(';')) +
                                                        ", though the Arrow type of its column rules that out"
                                                  : misfit.reason;
      collector.reject({collector.base + row, row, fmt::format("field `{}`{}", name, reason), field.should_fit});
    }
  }

  const Header header_;
  std::vector<columns::Column> fillers_;
};

/// The slices of a frame. It is no FileFormat, and a table's rows reach the launcher in the format `columns`.
class FrameFormat final : public Format {
 public:
  FrameFormat() : Format({.names = {format_name}}) {}

  void check_fields(const Address& /*address*/, const std::vector<ir::Field>& /*fields*/) const override {}
  void check_source(const Address& /*address*/, std::string_view /*path*/) const override {}

  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override {
    return std::make_unique<FrameDecoder>(layout);
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& address,
                                                 const std::vector<ir::Field>& /*fields*/) const override {
    address.refuse("a frame can only be read; name a file or a socket");
  }
};

}  // namespace
}  // namespace arrow

std::vector<const Format*> arrow_formats() { return {new arrow::FrameFormat}; }

}  // namespace cleave::io
