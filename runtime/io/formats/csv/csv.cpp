#include <algorithm>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/decoder.hpp"
#include "runtime/io/formats/csv/encoder.hpp"
#include "runtime/io/formats/csv/header.hpp"
#include "runtime/io/formats/csv/survey.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/line_format.hpp"
#include "runtime/io/text/opening.hpp"

namespace cleave::io {
namespace {

class CsvScanner final : public RecordScanner {
 public:
  /// For a layout that is complete.
  explicit CsvScanner(CsvLayout csv) : RecordScanner(Layout::of("csv", csv)), csv_(std::move(csv)) {}
  /// For one that awaits its header. `any_separator` lets that choose one.
  CsvScanner(CsvLayout csv, std::vector<ir::Field> fields, bool any_separator)
      : RecordScanner(std::nullopt), csv_(std::move(csv)), fields_(std::move(fields)), any_separator_(any_separator) {}

  std::optional<std::string> take_header(std::string_view line) override {
    split_record(line, 0, true, csv_, record_);
    if (record_.kind == Record::Kind::Empty || columns::trim_blanks(line).empty()) return {};
    std::optional<std::string> fault = io::take_header(line, fields_, any_separator_, csv_);
    if (!fault) layout_ = Layout::of("csv", csv_);
    return fault;
  }

  [[nodiscard]] std::size_t find_quoting(std::string_view text, std::size_t at) const override {
    return io::find_quoting(text, at, csv_);
  }

  Quoted scan_quoted(std::string_view text, std::size_t at, bool final) override {
    split_record(text, at, final, csv_, record_);
    return {kind_of(record_.kind), record_.end, record_.culprit.begin, quote_hint};
  }

 private:
  static Quoted::Kind kind_of(Record::Kind kind) {
    switch (kind) {
      case Record::Kind::Stray: return Quoted::Kind::ClosedBadly;
      case Record::Kind::Unclosed: return Quoted::Kind::Unclosed;
      case Record::Kind::Incomplete: return Quoted::Kind::Incomplete;
      case Record::Kind::Cells:
      case Record::Kind::Empty: break;
    }
    return Quoted::Kind::Whole;
  }

  CsvLayout csv_;
  std::vector<ir::Field> fields_;
  bool any_separator_ = false;
  Record record_;
};

/// CSV and TSV, which differ only in their usual separator.
class CsvFormat final : public LineFormat {
 public:
  CsvFormat(std::string_view name, std::vector<std::string_view> extensions)
      : LineFormat({.names = {name},
                    .extensions = std::move(extensions),
                    .part_extensions = {".csv", ".tsv"},
                    .noun = "CSV file",
                    .is_text = true,
                    .source_options = {"header", "sep", "quote", "escape", "decimal", "blank"},
                    .sink_options = {"header", "sep", "null", "excel"}}) {}

  [[nodiscard]] std::string_view name_at(const Address& address, std::string_view path) const override {
    return usual_separator(address, path) == '\t' ? "tsv" : "csv";
  }

  void check_fields(const Address& /*address*/, const std::vector<ir::Field>& /*fields*/) const override {}
  void check_source(const Address& address, std::string_view path) const override { csv_layout_of(address, path, {}); }

  void split(SplitWriter& file) const override {
    const SourceRequest& request = file.request;
    CsvLayout layout = csv_layout_of(request.address, file.path, file.fields.list());
    open_text(file.feed, file.name, Returns::OutsideQuotes);
    std::optional<char> separator = take_separator_line(file.feed);
    if (const std::optional<char> named = named_separator(request.address)) separator = named;
    layout.separator = separator.value_or(layout.separator);
    skip_lines(file.feed, layout.skipped_lines);
    if (layout.header) {
      const bool has_header = !read_header(file.feed, file.name, file.fields, !separator, layout).empty();
      if (has_header && file.fields.list().empty() && !file.fields.null_fields()->empty()) {
        throw RunError(file.name +
                       ": error: its header names none of the fields, so its rows would hold only nulls; give it a "
                       "header, name its separator with `sep=`, or leave it out with a glob");
      }
    } else {
      read_without_header(file.feed, file.fields, layout);
    }
    CsvScanner scanner(std::move(layout));
    split_lines(file, scanner);
  }

  [[nodiscard]] std::unique_ptr<RecordScanner> client_scanner(const Address& address,
                                                              const std::vector<ir::Field>& fields) const override {
    CsvLayout layout = csv_layout_of(address, "", fields);
    if (!layout.header) return std::make_unique<CsvScanner>(std::move(layout));
    return std::make_unique<CsvScanner>(std::move(layout), fields, !named_separator(address));
  }

  [[nodiscard]] std::size_t leading_rows(std::string_view rows) const override {
    bool quoted = false;
    for (std::size_t at = 0, end = rows.find('\n', usual_message_bytes); end != std::string_view::npos;
         end = rows.find('\n', end + 1)) {
      if (std::ranges::count(rows.substr(at, end - at), '"') % 2 == 1) quoted = !quoted;
      if (!quoted) return end + 1;
      at = end;
    }
    return rows.size();
  }

  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override {
    return std::make_unique<CsvDecoder>(layout);
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& address,
                                                 const std::vector<ir::Field>& fields) const override {
    return make_csv_encoder(address, fields);
  }

  [[nodiscard]] bool recognises(std::string_view /*start*/) const override { return false; }
  void survey(schema::SurveyedFile& file) const override { schema::survey_csv(file); }
};

}  // namespace

std::vector<const Format*> csv_formats() {
  return {new CsvFormat("csv", {"csv", "txt"}), new CsvFormat("tsv", {"tsv"})};
}

}  // namespace cleave::io
