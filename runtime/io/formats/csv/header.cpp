#include "runtime/io/formats/csv/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/encoder.hpp"
#include "runtime/io/formats/csv/preamble.hpp"
#include "runtime/io/formats/csv/records.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io {
namespace {

/// The header starts within so many bytes, and a quote in it is followed no further than that beyond its line.
constexpr std::size_t searched_bytes = std::size_t{1} << 20;
/// A header that lacks some fields gives way to a fuller one within so many bytes after it.
constexpr std::size_t rival_bytes = 1024;

/// In order of preference, since a header of one column fits them all.
std::string separators_to_try(const CsvLayout& layout, bool any_separator) {
  std::string separators(1, layout.separator);
  if (!any_separator) return separators;
  for (const char other : {',', ';', '\t', '|'}) {
    if (other != layout.separator) separators += other;
  }
  if (layout.decimal == ',') separators.erase(separators.find(','), 1) += ',';
  return separators;
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

bool has_bare_return(std::string_view line) {
  bool quoted = false;
  for (const char letter : columns::trim_blanks(line)) {
    if (letter == '"') quoted = !quoted;
    if (letter == '\r' && !quoted) return true;
  }
  return false;
}

/// Splits the record at `at` of the feed, for which it waits. It stays incomplete if it is too long to look at.
void peek_record(Feed& feed, std::size_t at, const CsvLayout& layout, Record& record) {
  while (true) {
    const std::size_t limit = std::min(feed.text().find('\n', at), at + longest_record) + searched_bytes;
    const std::string_view text = feed.text().substr(0, limit);
    split_record(text, at, feed.final() && text.size() < limit, layout, record);
    if (record.kind != Record::Kind::Incomplete || text.size() == limit) return;
    feed.more();
  }
}

/// Splits the next record at or after `at` that is not blank. False if there is none near, or it is malformed.
bool peek_row(Feed& feed, std::size_t at, const CsvLayout& layout, Record& record) try {
  for (const std::size_t limit = at + searched_bytes; at < limit; at = record.end) {
    peek_record(feed, at, layout, record);
    if (record.kind == Record::Kind::Incomplete || record.end == at) return false;
    if (record.kind != Record::Kind::Empty && !columns::trim_blanks(feed.text().substr(at, record.end - at)).empty()) {
      return record.kind == Record::Kind::Cells;
    }
  }
  return false;
} catch (const Ended&) {
  return false;
}

/// The number of cells up to the last that is not empty.
std::size_t filled_cells(const Record& record) {
  std::size_t count = record.count;
  while (count > 0 && record.cells[count - 1].begin == record.cells[count - 1].end) --count;
  return count;
}

/// Lets rows end in spare separators, or lack those that follow the header's `named_cells`, if the first two rows agree
/// on that: one row alone may hold a separator that lacks its quotes.
void allow_trailing_separators(Feed& feed, std::size_t named_cells, CsvLayout& layout) {
  for (const std::size_t cell : layout.field_cells) named_cells = std::max(named_cells, cell + 1);
  Record row{.max_cells = SIZE_MAX};
  const auto differs_by_separators = [&](std::size_t at) {
    return peek_row(feed, at, layout, row) && row.count != layout.cells && row.count >= named_cells &&
           filled_cells(row) <= layout.cells;
  };
  if (!differs_by_separators(0)) return;
  const std::size_t cells = row.count;
  if (!differs_by_separators(row.end) || row.count != cells) return;
  layout.spare_cells = cells - std::min(cells, layout.cells);
  layout.cells = cells;
}

bool quotes_every_cell(const Record& record) { return std::ranges::all_of(record.cells, &Record::Cell::quoted); }

/// Completes the layout from a record at the start of the text.
void adopt_header(std::string_view text, const Record& record, NameMatch match, CsvLayout& layout) {
  layout.cells = record.count;
  layout.field_cells = std::move(match.field_cells);
  layout.element_starts = {0};
  for (const std::vector<std::size_t>& cells : match.element_cells) {
    layout.element_cells.insert(layout.element_cells.end(), cells.begin(), cells.end());
    layout.element_starts.push_back(layout.element_cells.size());
  }
  if (layout.element_cells.empty()) layout.element_starts.clear();
  const bool could_be_bare = std::ranges::any_of(record.cells, [&](const Record::Cell& cell) {
    return !cell.quoted ||
           !(cell.in(text).starts_with(' ') || text_needs_quotes(cell.in(text), layout.separator, layout.null));
  });
  layout.quotes_all = could_be_bare && quotes_every_cell(record);
  if (could_be_bare && record.count > 1) layout.header_line = without_line_break(text.substr(0, record.end));
}

/// Looks for the header a line at a time.
class HeaderSearch {
 public:
  HeaderSearch(Feed& feed, const std::string& name, FileFields& fields, bool any_separator, CsvLayout& layout)
      : feed_(feed),
        name_(name),
        file_fields_(fields),
        layout_(layout),
        usual_separator_(layout.separator),
        preamble_{fields.list(), separators_to_try(layout, any_separator), feed.line()} {
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      wanted_.insert(fold_name(fields_[field].name));
      if (fields.fallback(field) == Fallback::None) ++required_;
    }
  }

  std::vector<std::string> run() && {
    const std::uint64_t limit = feed_.offset() + searched_bytes;
    try {
      while (!(feed_.final() && feed_.text().empty()) && (!nearest_ || feed_.offset() < limit)) {
        if (try_line()) return std::move(header_);
      }
    } catch (const Ended&) {
      if (!nearest_) throw;
    }
    if (nearest_) fail_at(name_, nearest_->line, explain_missing());
    return {};
  }

 private:
  /// The line that names the most fields.
  struct Nearest {
    std::int64_t line;
    std::string text;
    std::vector<std::string> missing;
  };

  /// Consumes the line, or the whole record that it starts.
  bool try_line() {
    std::size_t end = 0;
    for (const char separator : preamble_.separators) {
      layout_.separator = separator;
      while (!feed_.final() && feed_.text().find('\n') == std::string_view::npos) {
        if (feed_.text().size() > longest_record) fail_at(name_, feed_.line(), record_too_long);
        feed_.more();
      }
      layout_.padded = is_padded(first_line(feed_.text()), separator);
      peek_record(feed_, 0, layout_, record_);
      const std::string_view line = first_line(feed_.text());
      end = std::max(
          end, record_.kind == Record::Kind::Cells ? record_.end : std::min(line.size() + 1, feed_.text().size()));
      if (record_.kind == Record::Kind::Empty || columns::trim_blanks(line).empty()) break;
      if (has_bare_return(line)) {
        fail_at(name_, feed_.line(),
                "some lines end in a carriage return alone; convert them, as with `tr '\\r' '\\n'`");
      }
      if (try_record(line)) return true;
    }
    if (nearest_) {
      preamble_.text += feed_.text().substr(0, end);
    } else {
      preamble_.first_line = feed_.line() + count_line_breaks(feed_.text().substr(0, end));
    }
    feed_.consume(end);
    return false;
  }

  bool try_record(std::string_view line) {
    std::vector<std::string> names = names_in(feed_.text(), record_, layout_);
    const std::size_t named =
        std::ranges::count_if(names, [&](const std::string& name) { return wanted_.contains(fold_name(name)); });
    // Matching costs as much as there are fields, which is too much for each of many short lines.
    if (nearest_ && names.size() < required_ && named <= max_named_) return false;
    max_named_ = std::max(max_named_, named);
    NameMatch match = match_names(names, fields_, layout_.runs);
    const std::vector<std::string> required = lacking_required(match);
    if (required.empty() && record_.kind == Record::Kind::Cells && !has_rival(match, line)) {
      accept(std::move(match));
      header_ = std::move(names);
      return true;
    }
    if (!required.empty() || record_.kind != Record::Kind::Cells) match.missing = required;
    if (!nearest_ || match.missing.size() < nearest_->missing.size()) {
      nearest_ = {feed_.line(), std::string(line), std::move(match.missing)};
    }
    return false;
  }

  /// In backquotes.
  [[nodiscard]] std::vector<std::string> lacking_required(const NameMatch& match) const {
    std::vector<std::string> names;
    for (std::size_t index = 0; index < match.lacking.size(); ++index) {
      if (file_fields_.fallback(match.lacking[index]) == Fallback::None) names.push_back(match.missing[index]);
    }
    return names;
  }

  /// Whether a line that lacks some fields is better split otherwise, or is a title above a line that names more.
  [[nodiscard]] bool has_rival(const NameMatch& match, std::string_view line) {
    if (match.lacking.empty() && !fields_.empty()) return false;
    const std::string_view separators = preamble_.separators;
    if (match.field_cells.empty() && record_.count == 1 && !record_.cells.front().quoted &&
        line.find_first_of(separators.substr(separators.find(layout_.separator) + 1)) != std::string_view::npos) {
      return true;
    }
    const std::string_view text = feed_.text().substr(0, line.size() + rival_bytes);
    const std::string folded = fold_name(text);
    const auto is_near = [&](std::size_t field) { return folded.find(fold_name(fields_[field].name)) != folded.npos; };
    if (std::ranges::none_of(match.lacking, is_near)) return false;
    CsvLayout tried = layout_;
    Record record{.max_cells = SIZE_MAX};
    for (std::size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1) {
      const std::string_view other = first_line(text.substr(at));
      for (const char separator : separators) {
        tried.separator = separator;
        split_record(other, 0, true, tried, record);
        const NameMatch rival = match_names(names_in(other, record, tried), fields_, layout_.runs);
        if (rival.lacking.size() < match.lacking.size() && lacking_required(rival).empty()) return true;
      }
    }
    return false;
  }

  void accept(NameMatch match) {
    file_fields_.leave_out(match.lacking);
    const std::string ambiguity = std::move(match.ambiguity);
    adopt_header(feed_.text(), record_, std::move(match), layout_);
    if (const auto table = preamble_.find_table(feed_.text().substr(0, record_.end), layout_)) {
      fail_at(name_, nearest_->line,
              fmt::format("{}; rename the field or the column, or add `skip={}` if the header is line {} and the table "
                          "from line {} on is not wanted",
                          lack(), feed_.line() - 1, feed_.line(), *table));
    }
    if (!ambiguity.empty()) fail_at(name_, feed_.line(), "the header is ambiguous: " + ambiguity);
    feed_.consume(record_.end);
    allow_trailing_separators(feed_, filled_cells(record_), layout_);
    if (layout_.quotes_all && peek_row(feed_, 0, layout_, record_)) layout_.quotes_all = quotes_every_cell(record_);
  }

  [[nodiscard]] std::string lack() const {
    if (nearest_->missing.empty()) return "a quote in the header is not closed where its cell ends";
    return fmt::format("the header has no column for {}: the nearest line is {}", fmt::join(nearest_->missing, ", "),
                       columns::describe_text(columns::trim_blanks(nearest_->text)));
  }

  std::string explain_missing() {
    const std::string_view line = nearest_->text;
    if (nearest_->missing.empty()) return lack();
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
      return lack() +
             "; it is not UTF-8 text, so name the file's encoding, as in `encoding=windows-1252` or "
             "`encoding=utf-16le`";
    }
    if (line.starts_with('{')) return lack() + "; for JSON objects add `format=jsonl`";
    if (line.starts_with('[')) return lack() + "; for a JSON array add `format=json`";
    layout_.separator = usual_separator_;
    const auto options = preamble_.options_without_header(layout_);
    return fmt::format("{}; rename the field or the column, name the separator with `sep=`, or {}", lack(),
                       options ? "give the columns to the fields in order with `" + *options + "`"
                               : "have `cleave schema` declare every column");
  }

  Feed& feed_;
  const std::string& name_;
  FileFields& file_fields_;
  const std::vector<ir::Field>& fields_ = file_fields_.list();
  std::size_t required_ = 0;  ///< So many of them have no fallback.
  CsvLayout& layout_;
  char usual_separator_;
  Preamble preamble_;
  std::unordered_set<std::string> wanted_;  ///< The fields' names, folded.
  std::size_t max_named_ = 0;
  Record record_{.max_cells = SIZE_MAX};
  std::optional<Nearest> nearest_;
  std::vector<std::string> header_;
};

}  // namespace

std::optional<char> take_separator_line(Feed& feed) {
  const std::string_view whole = feed.text().substr(0, feed.text().find('\n'));
  std::string_view line = whole.substr(0, whole.size() - (whole.ends_with('\r') ? 1 : 0));
  if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  if (line.size() != 5 || fold(line.substr(0, 4)) != "sep=" || line.find_first_of("\"\r") != std::string_view::npos ||
      static_cast<signed char>(line.back()) <= 0) {
    return {};
  }
  const char separator = line.back();
  feed.consume(std::min(whole.size() + 1, feed.text().size()));
  return separator;
}

std::vector<std::string> read_header(Feed& feed, const std::string& name, FileFields& fields, bool any_separator,
                                     CsvLayout& layout) {
  return HeaderSearch(feed, name, fields, any_separator, layout).run();
}

void read_without_header(Feed& feed, FileFields& file_fields, CsvLayout& layout) {
  const std::vector<ir::Field>& fields = file_fields.list();
  Record row{.max_cells = SIZE_MAX};
  const bool has_row = peek_row(feed, 0, layout, row);
  const bool holds_all = has_row && (row.count >= layout.cells || row.count == fields.size());
  file_fields.leave_out(holds_all ? std::vector<std::size_t>() : file_fields.named_by_folders());
  take_cells_in_order(fields, layout);
  if (has_row && row.count == fields.size()) {
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (!fields[field].type.is_array()) continue;
      const std::string_view cell = columns::trim_blanks(row.cells[field].in(feed.text()));
      const bool lone_null = row.count != layout.cells && (cell.empty() || cell == layout.null);
      layout.bracketed = layout.bracketed || cell.starts_with('[') || lone_null;
    }
    take_cells_in_order(fields, layout);
  }
  allow_trailing_separators(feed, layout.cells, layout);
}

std::optional<std::string> take_header(std::string_view line, const std::vector<ir::Field>& fields, bool any_separator,
                                       CsvLayout& layout) {
  CsvLayout tried = layout;
  Record record{.max_cells = SIZE_MAX};
  std::vector<std::string> missing;
  for (const char separator : separators_to_try(layout, any_separator)) {
    tried.separator = separator;
    tried.padded = is_padded(line, separator);
    split_record(line, 0, true, tried, record);
    NameMatch match = match_names(names_in(line, record, tried), fields, layout.runs);
    if (!match.missing.empty()) {
      if (missing.empty() || match.missing.size() < missing.size()) missing = std::move(match.missing);
      continue;
    }
    if (record.kind != Record::Kind::Cells) return "is no header: a quote is not closed where its cell ends";
    if (!match.ambiguity.empty()) return "is an ambiguous header: " + match.ambiguity;
    layout = std::move(tried);
    adopt_header(line, record, std::move(match), layout);
    return {};
  }
  return fmt::format(
      "is no header, having no column for {}; each client must start with one, unless the address has `header=no` or "
      "`format=jsonl`",
      fmt::join(missing, ", "));
}

}  // namespace cleave::io
