#include "runtime/columns/value_text.hpp"
#include "runtime/io/fields/element_columns.hpp"
#include "runtime/io/formats/json/decoder.hpp"
#include "runtime/io/formats/json/files.hpp"
#include "runtime/io/formats/json/rows_path.hpp"
#include "runtime/io/text/line_format.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

class JsonEncoder final : public Encoder {
 public:
  JsonEncoder(const std::vector<ir::Field>& fields, bool array) : array_(array) {
    for (const ir::Field& field : fields) {
      std::string& key = keys_.emplace_back(keys_.empty() ? "" : ",");
      columns::format_quoted(key, field.name);
      key += ':';
    }
  }

  void encode(const columns::Batch& batch, std::string& out, std::vector<std::size_t>& ends) const override {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      out += '{';
      for (std::size_t index = 0; index < keys_.size(); ++index) {
        out += keys_[index];
        columns::format_json(out, batch.columns[index], row);
      }
      out += '}';
      out += '\n';
      ends.push_back(out.size());
    }
  }

  [[nodiscard]] Framing framing() const override {
    if (!array_) return {.part_extension = ".jsonl"};
    return {.header = "[\n", .separator = ",\n", .footer = "\n]\n", .empty = "[]\n", .part_extension = ".json"};
  }

 private:
  std::vector<std::string> keys_;  ///< What stands before each value.
  bool array_;
};

/// What JSON Lines and JSON arrays share.
template <class Base, bool Array>
class JsonFormat : public Base {
 public:
  explicit JsonFormat(FormatInfo info) : Base(std::move(info)) {}

  void check_fields(const Address& address, const std::vector<ir::Field>& fields) const override {
    if (address.is_socket() && (address.option("rows") || !column_runs(address, fields).empty())) {
      address.refuse("`rows=` and `FIELD=FIRST..LAST` need a JSON file or pipe, not a socket");
    }
  }

  void check_source(const Address& address, std::string_view /*path*/) const override { layout_of(address); }
  void split(SplitWriter& file) const override { split_json(file, layout_of(file.request.address)); }

  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override {
    return make_json_decoder(layout);
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& /*address*/,
                                                 const std::vector<ir::Field>& fields) const override {
    return std::make_unique<JsonEncoder>(fields, Array);
  }

  [[nodiscard]] bool recognises(std::string_view start) const override {
    const std::string marks = fold(start.substr(0, 256), " \t\r\n" + std::string(byte_order_mark));
    if (!marks.starts_with("{\"")) return Array && marks.starts_with("[{");
    return !Array || may_enclose_rows(start.substr(start.find('{')));
  }

  void survey(schema::SurveyedFile& file) const override { survey_json(file, layout_of(file.address())); }

 protected:
  static JsonLayout layout_of(const Address& address) {
    JsonLayout layout{text_layout_of(address), Array};
    if (Array && !layout.comment.empty()) address.refuse("a JSON array has no comments");
    if (const auto path = address.option("rows")) {
      if (path->empty() || !layout.comment.empty())
        address.refuse("`rows=` takes a path such as `data.items`, and no `comment=`");
      layout.rows = *path;
      layout.array = true;
    }
    return layout;
  }
};

class JsonLinesFormat final : public JsonFormat<LineFormat, false> {
 public:
  using JsonFormat::JsonFormat;

  [[nodiscard]] std::unique_ptr<RecordScanner> client_scanner(const Address& address,
                                                              const std::vector<ir::Field>& /*fields*/) const override {
    return std::make_unique<RecordScanner>(Layout::of(name(), layout_of(address)));
  }
};

}  // namespace

std::vector<const Format*> json_formats() {
  return {new JsonLinesFormat({.names = {"jsonl", "ndjson"},
                               .extensions = {"jsonl", "ndjson"},
                               .part_extensions = {".jsonl"},
                               .noun = "JSON Lines file",
                               .is_text = true,
                               .source_options = {"rows"}}),
          new JsonFormat<FileFormat, true>({.names = {"json"},
                                            .extensions = {"json"},
                                            .part_extensions = {".json"},
                                            .noun = "JSON array",
                                            .is_text = true,
                                            .source_options = {"rows"}})};
}

}  // namespace cleave::io
