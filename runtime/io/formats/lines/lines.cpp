#include "runtime/columns/value_text.hpp"
#include "runtime/io/schema/survey.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/cells.hpp"
#include "runtime/io/text/line_format.hpp"
#include "runtime/io/text/opening.hpp"
#include "runtime/io/text/text_decoder.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io {
namespace {

class LinesDecoder final : public TextDecoder {
 public:
  explicit LinesDecoder(const Layout& layout) : TextDecoder(layout), layout_(layout.as<TextLayout>()) {}

 private:
  std::size_t read(const InputSlice& window, std::size_t at, Collector& collector) override {
    const auto take = [&](std::size_t& next) { return take_line(window, next, collector.lines); };
    const auto fill = [&](const TextRecord& line, const RowSlot& slot) -> std::optional<std::int64_t> {
      if (!layout_.comment.empty() && line.text.starts_with(layout_.comment)) return {};
      const std::int64_t position = collector.base + line.line;
      if (window.valid || is_utf8(line.text)) {
        read_cell(layout_, line.text, slot.batch.columns.front(), slot.row);
      } else {
        collector.reject({position, line.line, not_utf8(line.text)});
      }
      return position;
    };
    return read_records(window, at, collector, true, take, fill);
  }

  TextLayout layout_;
};

class LinesEncoder final : public Encoder {
 public:
  void encode(const columns::Batch& batch, std::string& out, std::vector<std::size_t>& ends) const override {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      columns::format_cell(out, batch.columns.front(), row);
      out += '\n';
      ends.push_back(out.size());
    }
  }

  [[nodiscard]] Framing framing() const override { return {.part_extension = ".txt"}; }
};

/// Each line, blank or not, is the only field of a row.
class LinesFormat final : public LineFormat {
 public:
  LinesFormat() : LineFormat({.names = {"lines"}, .part_extensions = {".txt"}, .noun = "text file", .is_text = true}) {}

  void check_fields(const Address& address, const std::vector<ir::Field>& fields) const override {
    if (fields.size() != 1 || fields.front().type.scalar != ir::Scalar::Str) {
      address.refuse("the format `lines` needs exactly one field, of type str");
    }
  }

  void check_source(const Address& address, std::string_view /*path*/) const override { text_layout_of(address); }

  void split(SplitWriter& file) const override {
    file.fields.leave_out(file.fields.named_by_folders());
    RecordScanner scanner(Layout::of(name(), open_lines(file.feed, file.name, file.request.address)));
    split_lines(file, scanner);
  }

  [[nodiscard]] std::unique_ptr<RecordScanner> client_scanner(const Address& address,
                                                              const std::vector<ir::Field>& /*fields*/) const override {
    return std::make_unique<RecordScanner>(Layout::of(name(), text_layout_of(address)));
  }

  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override {
    return std::make_unique<LinesDecoder>(layout);
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& /*address*/,
                                                 const std::vector<ir::Field>& /*fields*/) const override {
    return std::make_unique<LinesEncoder>();
  }

  [[nodiscard]] bool recognises(std::string_view /*start*/) const override { return false; }

  void survey(schema::SurveyedFile& file) const override {
    const TextLayout layout = open_lines(file.feed, file.name, file.address());
    file.refuse_binary_data();
    if (file.is_blank()) return;
    file.settle(name(), layout);
    file.survey.columns = {{.label = "line", .name = "line", .fixed = ir::Type{ir::Scalar::Str}}};
    file.read_lines(layout.comment,
                    [](std::string_view line) { return is_utf8(line) ? schema::Complaint() : not_utf8(line); });
  }

 private:
  static TextLayout open_lines(Feed& feed, const std::string& name, const Address& address) {
    TextLayout layout = text_layout_of(address);
    open_text(feed, name, Returns::WithNoLineFeedNear);
    skip_lines(feed, layout.skipped_lines);
    return layout;
  }
};

}  // namespace

std::vector<const Format*> lines_formats() { return {new LinesFormat}; }

}  // namespace cleave::io
