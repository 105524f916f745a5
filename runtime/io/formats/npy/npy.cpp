#include "runtime/io/formats/npy/npy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "planner/ir/error.hpp"
#include "runtime/io/fields/element_columns.hpp"
#include "runtime/io/schema/survey.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io {
namespace {

std::uint64_t npy_split_rows(const SplitWriter& file, std::uint64_t row_bytes, std::uint64_t usual_bytes) {
  const std::uint64_t most = std::max<std::uint64_t>(max_split_bytes / row_bytes, 1);
  return std::clamp<std::uint64_t>(file.request.rows.value_or(usual_bytes / row_bytes), 1, most);
}

void check_npy_end(const SplitWriter& file, const NpyArray& array, std::uint64_t rows, bool bytes_follow) {
  if (rows < array.rows) {
    throw RunError(
        fmt::format("{}: error: the file ends after {} of the {} rows that its header promises; save or "
                    "copy it again",
                    file.name, rows, array.rows));
  }
  if (bytes_follow) {
    throw RunError(
        fmt::format("{}: error: bytes follow the {} rows that its header promises; save each array to "
                    "a file of its own",
                    file.name, rows));
  }
}

/// The cursors of an array in Fortran order are those of the same array in C's.
void split_npy_file(SplitWriter& file, const NpyArray& array, std::uint64_t row_bytes) {
  const std::uint64_t size = file.plain_bytes();
  const std::uint64_t start = file.feed.offset();
  const std::uint64_t rows = std::min(array.rows, (size - std::min(size, start)) / row_bytes);
  const std::uint64_t step = npy_split_rows(file, row_bytes, file.usual_range_bytes()) * row_bytes;
  const std::uint64_t end = start + rows * row_bytes;
  if (!array.fortran_order) {
    file.write_ranges(end, step);
  } else if (rows == array.rows) {
    file.begin_bytes();
    for (std::uint64_t begin = file.first_offset(end); begin < end; begin += step) {
      const std::uint64_t stop = std::min(begin + step, end);
      file.write_copy(transpose_rows(file, array, (begin - start) / row_bytes, (stop - begin) / row_bytes), stop);
    }
  } else {
    throw RunError(file.name + ": error: the file is shorter than its header promises; save or copy it again");
  }
  check_npy_end(file, array, rows, end < size);
}

void split_npy_stream(SplitWriter& file, const NpyArray& array, std::uint64_t row_bytes) {
  if (array.fortran_order) {
    throw RunError(file.name +
                   ": error: the array is in Fortran order, which only a plain file can give row by row; read it "
                   "from one, or save `numpy.ascontiguousarray` of it");
  }
  const std::uint64_t first_row = file.feed.offset();
  file.skip_to_cursor();
  std::uint64_t rows = std::min((file.feed.offset() - first_row) / row_bytes, array.rows);
  while (true) {
    const std::uint64_t ready = std::min(
        {file.feed.text().size() / row_bytes, array.rows - rows, npy_split_rows(file, row_bytes, usual_split_bytes)});
    if (ready != 0) {
      file.write_bytes(ready * row_bytes);
      rows += ready;
    } else if (file.feed.final() || (rows == array.rows && !file.feed.text().empty())) {
      return check_npy_end(file, array, rows, !file.feed.text().empty());
    } else {
      file.feed.more();
    }
  }
}

class NpyDecoder final : public Decoder {
 public:
  explicit NpyDecoder(const Layout& layout) : dtype_(layout.as<Dtype>()) {}

  ParsedSplit decode(const SplitInput& input, std::optional<std::uint64_t> /*start*/, Collector collector) override {
    return parse_npy(input, dtype_, std::move(collector));
  }

  void copy_texts(const SplitInput& /*input*/, std::int64_t /*base*/, const Extent& /*extent*/,
                  std::span<BadRow> /*rows*/) override {}

 private:
  Dtype dtype_;
};

class NpyEncoder final : public Encoder {
 public:
  explicit NpyEncoder(ir::Type type) : type_(std::move(type)) {}

  void encode(const columns::Batch& batch, std::string& out, std::vector<std::size_t>& ends) const override {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      write_npy_row(out, batch.columns.front(), row);
      ends.push_back(out.size());
    }
  }

  [[nodiscard]] Framing framing() const override {
    return {.heading = [type = type_](std::uint64_t bytes) { return npy_header(type, bytes / type.bytes()); }};
  }

 private:
  ir::Type type_;
};

class NpyFormat final : public FileFormat {
 public:
  NpyFormat() : FileFormat({.names = {"npy"}, .extensions = {"npy"}, .noun = "npy file"}) {}

  void check_fields(const Address& address, const std::vector<ir::Field>& fields) const override {
    if (!column_runs(address, fields).empty()) address.refuse("the columns of an npy file have no names to give a run");
    for (const ir::Field& field : fields) {
      const ir::Type& type = field.type;
      if ((is_number(type.scalar) || type.scalar == ir::Scalar::Bool) && type.elements() != 0) continue;
      address.refuse(fmt::format(
          "the format `npy` cannot hold `{}: {}`; a field is a number, a bool, or an array of them that is not empty",
          field.name, to_string(type)));
    }
  }

  void check_source(const Address& /*address*/, std::string_view /*path*/) const override {}

  void split(SplitWriter& file) const override {
    file.fields.leave_out(file.fields.named_by_folders());
    const std::vector<ir::Field>& fields = file.fields.list();
    const NpyArray array = read_npy_header(file.feed, file.name, [&](const ir::Type&) { return fields; });
    const std::uint64_t row_bytes = elements_in_row(fields) * array.dtype.width;
    file.set_layout(Layout::of(name(), array.dtype), true);
    if (file.allows_ranges() || (file.plain_file() != nullptr && array.fortran_order)) {
      split_npy_file(file, array, row_bytes);
    } else {
      split_npy_stream(file, array, row_bytes);
    }
  }

  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override {
    return std::make_unique<NpyDecoder>(layout);
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& address,
                                                 const std::vector<ir::Field>& fields) const override {
    if (fields.size() != 1) {
      address.refuse(
          "the format `npy` needs exactly one field in an output; make one array of them, as in `select { row = [x, y] "
          "}`");
    }
    if (fields.front().type.optional) {
      address.refuse("the format `npy` cannot hold null; give `" + fields.front().name + "` a value with `??`");
    }
    return std::make_unique<NpyEncoder>(fields.front().type);
  }

  [[nodiscard]] bool recognises(std::string_view start) const override { return starts_npy(start); }

  void survey(schema::SurveyedFile& file) const override {
    if (file.is_blank()) return;
    file.settle(name(), {});
    ir::Field field{"value", {}};
    const auto choose = [&](const ir::Type& own) {
      field.type = file.survey.columns.empty() ? own : file.survey.columns.front().fixed.value_or(own);
      return std::vector{field};
    };
    const NpyArray array = read_npy_header(file.feed, file.name, choose);
    check_fields(file.address(), {field});
    file.survey.columns = {{.label = field.name, .name = field.name, .fixed = field.type}};
    const std::uint64_t start = file.feed.offset();
    while (file.more_text()) file.feed.consume(file.feed.text().size());
    const std::uint64_t bytes = file.feed.offset() - start;
    const std::uint64_t row_bytes = std::max<std::uint64_t>(field.type.elements() * array.dtype.width, 1);
    if (bytes / row_bytes != array.rows || bytes % row_bytes != 0) {
      file.refuse(
          fmt::format("its size is not that of the {} rows that its header promises; save it again", array.rows));
    }
  }
};

}  // namespace

std::vector<const Format*> npy_formats() { return {new NpyFormat}; }

}  // namespace cleave::io
