#include "runtime/io/formats/csv/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/dialect.hpp"
#include "runtime/io/formats/csv/faults.hpp"
#include "runtime/io/formats/csv/header.hpp"
#include "runtime/io/formats/csv/preamble.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/opening.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::schema {
namespace {

/// A name that matches the cell loosely, and is bare if it can be.
std::string plainest_match(std::string_view cell, const Naming& naming) {
  std::string name(columns::trim_blanks(cell));
  std::string joined = name.empty() ? "_" : name;
  std::ranges::replace_if(joined, [](char letter) { return letter >= 0 && letter <= ' '; }, '_');
  return (naming.is_bare(joined) || !naming.is_writable(name)) && io::fold_name(joined) == io::fold_name(cell) ? joined
                                                                                                               : name;
}

/// The first file that holds anything settles the options.
class CsvSurvey {
 public:
  explicit CsvSurvey(SurveyedFile& file)
      : file_(file),
        survey_(file.survey),
        feed_(file.feed),
        name_(file.name),
        layout_(io::csv_layout_of(file.address(), file.path, {})) {}

  void read() {
    io::open_text(feed_, name_, io::Returns::OutsideQuotes);
    declared_separator_ = io::take_separator_line(feed_);
    io::skip_lines(feed_, layout_.skipped_lines);
    file_.refuse_binary_data();
    if (file_.is_blank()) return;
    if (file_.is_first() && !settle_table()) {
      survey_.add_option("format", "lines");
      return file_.read();
    }
    file_.settle("csv", layout_);
    read_table();
  }

 private:
  [[nodiscard]] std::optional<char> named_separator() const {
    const auto given = io::named_separator(file_.address());
    return given ? given : declared_separator_;
  }

  void add_option(const std::string& name, const std::string& value) {
    survey_.add_option(name, value);
    layout_ = io::csv_layout_of(file_.address(), file_.path, {});
  }

  /// False if the text is no table.
  bool settle_table() {
    const std::string_view text = feed_.text();
    const io::Address given = file_.address();
    const auto dialect = find_dialect(text, feed_.final(), given, file_.path, layout_, named_separator());
    if (!dialect) {
      if (given.option("format") || given.option("sep") || given.option("header") || given.option("decimal")) {
        file_.refuse("no line is a row of CSV; look for a quote that is never closed, or give `format=lines`");
      }
      survey_.notes.emplace_back("No separator splits the lines evenly; if they are a table, name it with `sep=`.");
      return false;
    }
    survey_.separator = dialect->separator;
    if (dialect->cells.size() > max_columns) file_.refuse(fmt::format("a row has more than {} cells", max_columns));
    const std::int64_t line = feed_.line() + io::count_line_breaks(text.substr(0, dialect->offset));
    for (const std::string& cell : dialect->cells) {
      if (dialect->header && !io::is_utf8(cell)) io::fail_at(name_, line, io::not_utf8(cell));
    }
    const auto names = dialect->header ? field_names(dialect->cells, survey_.naming) : std::vector<std::string>();
    for (std::size_t index = 0; index < dialect->cells.size(); ++index) {
      const std::string name = dialect->header ? names[index] : fmt::format("column_{}", index + 1);
      survey_.columns.push_back({dialect->header ? dialect->cells[index] : name, name});
    }
    add_options_and_notes(*dialect, line);
    if (dialect->header && dialect->titles != 0) skip_titles_that_look_like_rows(*dialect, line);
    return true;
  }

  void add_options_and_notes(const Dialect& dialect, std::int64_t line) {
    if (dialect.titles != 0 && dialect.header) {
      survey_.notes.push_back(fmt::format("The lines above the header on line {} are passed over.", line));
    }
    if (dialect.header_in_doubt) {
      survey_.notes.push_back(fmt::format("Line {} is taken for {}; if it is not, give `header={}`.", line,
                                          dialect.header ? "the header" : "data", dialect.header ? "no" : "yes"));
    }
    if (dialect.header != layout_.header) add_option("header", "no");
    // A header of several columns shows the reader its separator, unless that is a blank.
    const bool shown = dialect.header && dialect.cells.size() > 1 && dialect.separator != ' ';
    if (dialect.separator != layout_.separator && !shown && !named_separator()) {
      const char separator = dialect.separator;
      add_option("sep", separator == '\t' ? "tab" : separator == ' ' ? "space" : std::string(1, separator));
    }
    if (dialect.comment != layout_.comment) {
      add_option("comment", dialect.comment);
      survey_.guesses_comments = true;
    }
  }

  /// The reader passes over other titles by itself, which also suits files of a glob that have more or fewer.
  void skip_titles_that_look_like_rows(const Dialect& dialect, std::int64_t line) {
    if (dialect.titles > max_titles || file_.address().option("skip")) return;
    const std::vector<ir::Field> fields = named_fields();
    const std::string_view text = feed_.text().substr(dialect.offset);
    io::CsvLayout layout = layout_;
    layout.separator = dialect.separator;
    layout.cells = dialect.cells.size();
    for (std::size_t cell = 0; cell < layout.cells; ++cell) {
      if (!survey_.columns[cell].name.empty()) layout.field_cells.push_back(cell);
    }
    const io::Preamble titles{fields, named_separator() ? std::string(1, dialect.separator) : ",;\t|", 1,
                              std::string(feed_.text().substr(0, dialect.offset))};
    if (!titles.find_table(text.substr(0, text.find('\n') + 1), layout)) return;
    add_option("skip", std::to_string(line - 1));
    io::skip_lines(feed_, layout_.skipped_lines);
  }

  /// As text, since their types are not known yet.
  [[nodiscard]] std::vector<ir::Field> named_fields() const {
    std::vector<ir::Field> fields;
    for (const Column& column : survey_.columns) {
      if (!column.name.empty()) fields.push_back({column.name, {ir::Scalar::Str}});
    }
    return fields;
  }

  /// The readers' own search finds the header, so each column is judged by just the cells that its field will get.
  void read_table() {
    std::vector<ir::Field> fields = named_fields();
    if (fields.empty()) return;
    layout_ = io::csv_layout_of(file_.address(), file_.path, fields);
    layout_.separator = named_separator().value_or(layout_.separator);
    for (ir::Field& field : fields) field.type.optional = survey_.files > 1 && layout_.header;
    io::FileFields declared(fields, true);
    std::vector<std::string> header;
    if (layout_.header) {
      header = io::read_header(feed_, name_, declared, !named_separator(), layout_);
    } else {
      io::read_without_header(feed_, declared, layout_);
    }
    fields = declared.list();
    add_new_columns(header, fields);
    std::map<std::string_view, Column*> by_name;
    for (Column& column : survey_.columns) by_name.emplace(column.name, &column);
    std::vector<Profile*> profiles;
    for (ir::Field& field : fields) {
      field.type.optional = false;
      Column& column = *by_name.at(field.name);
      column.holders.push_back(survey_.files - 1);
      profiles.push_back(&column.profile);
    }
    io::Record record{.max_cells = layout_.cells};
    while (file_.more_text()) {
      io::split_record(feed_.text(), 0, feed_.final(), layout_, record);
      if (record.kind == io::Record::Kind::Incomplete) {
        io::await_rest_of_record(feed_, name_);
      } else {
        file_.finish_record(record.end, see_record(record, fields, profiles));
      }
    }
  }

  /// Those of a later file's header that no file before it had.
  void add_new_columns(const std::vector<std::string>& header, std::vector<ir::Field>& fields) {
    if (survey_.files == 1 || header.size() == fields.size()) return;
    std::set<std::string> known;
    for (const Column& column : survey_.columns) known.insert(io::fold_name(column.name));
    const std::vector<std::string> names = field_names(header, survey_.naming);
    for (std::size_t cell = 0; cell < std::min(names.size(), layout_.cells); ++cell) {
      if (names[cell].empty() || !known.insert(io::fold_name(names[cell])).second) continue;
      if (survey_.columns.size() == max_columns)
        file_.refuse(fmt::format("the files have more than {} columns", max_columns));
      survey_.columns.push_back({header[cell], names[cell]});
      fields.push_back({names[cell], {ir::Scalar::Str}});
      layout_.field_cells.push_back(cell);
    }
  }

  /// A line with no values may be a comment, or a row of nulls.
  void see_empty_record(const io::Record& record, std::string_view text, const std::vector<Profile*>& profiles) {
    if (survey_.guesses_comments && text.starts_with(layout_.comment)) return see_comment(text);
    if (record.count != layout_.cells) return;
    after_blank_line_ = layout_.cells == 1 && layout_.blank == io::Blank::Unnamed;
    if (layout_.blank != io::Blank::Row) return;
    for (Profile* const profile : profiles) profile->see_null();
  }

  /// The start of the first file suggested that there are comments, but a later row may start with the same mark.
  void see_comment(std::string_view text) {
    io::CsvLayout layout = layout_;
    layout.comment.clear();
    io::Record row;
    io::split_record(text, 0, true, layout, row);
    if (row.count != layout.cells || row.count == 1 || layout.separator == ' ') return;
    if (!text.starts_with("# ")) {
      io::fail_at(name_, feed_.line(),
                  "this line may be a row, but others that start with `#` are comments; give `comment=#` if it is one "
                  "too, or else `comment=# ` or `skip=`");
    }
    if (std::exchange(survey_.has_commented_row, true)) return;
    survey_.notes.push_back(fmt::format("Line {} has the cells of a row, but is taken for a comment.", feed_.line()));
  }

  Complaint see_record(const io::Record& record, const std::vector<ir::Field>& fields,
                       const std::vector<Profile*>& profiles) {
    const std::string_view text = feed_.text().substr(0, record.end);
    if (record.kind == io::Record::Kind::Empty || columns::trim_blanks(text).empty()) {
      see_empty_record(record, text, profiles);
      return {};
    }
    // Databases write the null of a lone column as a blank line.
    if (after_blank_line_ && !profiles.empty()) profiles.front()->see_null();
    if (io::repeats_header(io::without_line_break(text), layout_)) return {};
    if (record.kind != io::Record::Kind::Cells) {
      const io::BadRow bad = io::bad_quotes(text, record.culprit, record.kind);
      if (bad.fatal) io::fail_at(name_, feed_.line() + bad.line, bad.reason);
      return bad.reason;
    }
    if (!io::is_utf8(text)) return io::not_utf8(text);
    if (auto reason = io::wrong_count(text, record, layout_)) return reason;
    if (const auto bad = io::swallowed_rows(text, 0, record, layout_, fields)) {
      io::fail_at(name_, feed_.line(), bad->reason);
    }
    for (std::size_t field = 0; field < profiles.size(); ++field) {
      const io::Record::Cell& cell = record.cells[layout_.field_cells[field]];
      const std::string_view inside = text.substr(cell.begin, cell.end - cell.begin);
      if (layout_.escape != 0 || (cell.quoted && inside.find('"') != std::string_view::npos)) {
        profiles[field]->see_text(layout_, io::cell_text(text, cell, layout_));
      } else {
        profiles[field]->see_text(layout_, inside);
      }
    }
    return {};
  }

  SurveyedFile& file_;
  Survey& survey_;
  io::Feed& feed_;
  const std::string& name_;
  io::CsvLayout layout_;
  std::optional<char> declared_separator_;
  bool after_blank_line_ = false;
};

}  // namespace

std::vector<std::string> field_names(const std::vector<std::string>& header, const Naming& naming) {
  const std::vector<std::string> repeats = io::number_repeats(header);
  std::map<std::string_view, std::size_t> exact;
  std::map<std::string, std::size_t> folded;
  std::map<std::string, std::size_t> numbered;
  for (std::size_t index = 0; index < header.size(); ++index) {
    ++exact[header[index]];
    ++folded[io::fold_name(header[index])];
    ++numbered[io::fold_name(repeats[index])];
  }
  std::vector<std::string> names;
  names.reserve(header.size());
  for (std::size_t index = 0; index < header.size(); ++index) {
    const std::string& cell = header[index];
    std::string name = exact[cell] == 1 ? cell : "";
    if (folded[io::fold_name(cell)] == 1) name = plainest_match(cell, naming);
    if (const std::string key = io::fold_name(repeats[index]); !key.empty() && numbered[key] + folded[key] == 1) {
      name = plainest_match(repeats[index], naming);
    }
    names.push_back(naming.is_writable(name) ? name : "");
  }
  return names;
}

void survey_csv(SurveyedFile& file) { CsvSurvey(file).read(); }

}  // namespace cleave::schema
